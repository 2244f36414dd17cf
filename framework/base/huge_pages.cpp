#include <sys/mman.h>
#include <unistd.h>

#include <gruppetto/detail/job.hpp>

namespace gruppetto::detail {

void prefer_huge_pages(const void* data, std::size_t size) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* first_page = const_cast<void*>(data);
    if (std::align(page, page, first_page, size) != nullptr) {
        madvise(first_page, size / page * page, MADV_HUGEPAGE);
    }
}

}  // namespace gruppetto::detail
