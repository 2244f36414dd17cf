#include <sys/mman.h>
#include <unistd.h>

#include <gruppetto/detail/job.hpp>

#include "base/bytes.hpp"

namespace gruppetto {

void detail::prefer_huge_pages(const void* data, std::size_t size) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* first_page = const_cast<void*>(data);
    if (std::align(page, page, first_page, size) != nullptr) {
        madvise(first_page, size / page * page, MADV_HUGEPAGE);
    }
}

void append_field(Bytes& out, std::string_view field) {
    if (field.size() >= detail::smallest_borrowed)
        detail::reserve_at_once(out, out.size() + field.size() + detail::smallest_borrowed);
    out.append(field);
}

}  // namespace gruppetto
