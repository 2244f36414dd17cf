#include "kernels/mapped_arrays.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <gruppetto/detail/arrays.hpp>

#include "base/file.hpp"

namespace gruppetto {
namespace {

int arrays_file = -1;
const char* arrays_start = nullptr;

std::size_t offset_in_page(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % static_cast<std::size_t>(getpagesize());
}

std::size_t to_next_page(const char* address) {
    return offset_in_page(address) == 0
               ? 0
               : static_cast<std::size_t>(getpagesize()) - offset_in_page(address);
}

void replace_pages(const char* first, std::size_t size, int file, off_t offset) {
    const int flags = MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0);
    if (mmap(const_cast<char*>(first), size, PROT_READ | PROT_WRITE, flags, file, offset) ==
        MAP_FAILED)
        throw_errno("cannot map a shared argument");
}

}  // namespace

// A large buffer gets pages of its own, and starts behind the allocator's header and the type's
// alignment. One that has grown in the heap tells nothing, so glibc's header is assumed then.
std::size_t page_offset_for(std::string_view array) {
    constexpr std::size_t largest_alignment = 64;
    constexpr std::size_t glibc_header = 2 * sizeof(std::size_t);
    const std::size_t own = offset_in_page(array.data());
    return own <= largest_alignment ? own : glibc_header;
}

void map_arrays_from(int file, const char* start) {
    arrays_file = file;
    arrays_start = start;
}

void detail::map_array(char* to, std::string_view bytes, std::size_t from, std::size_t end) {
    const std::size_t first_page = to_next_page(to);
    const auto page_of = [&](std::size_t place) {
        return place < first_page ? first_page : place - offset_in_page(to + place);
    };
    const std::size_t first = page_of(from);
    const std::size_t last = page_of(end);
    if (arrays_file < 0 || offset_in_page(to) != offset_in_page(bytes.data()) || first >= last) {
        bytes.copy(to + from, end - from, from);
        return;
    }
    if (from < first) bytes.copy(to + from, first - from, from);
    replace_pages(to + first, last - first, arrays_file, bytes.data() + first - arrays_start);
    bytes.copy(to + last, end - last, last);
}

// An allocator may count on pages that it gives back to come again as zeros.
void detail::unmap_array(std::string_view array) {
    if (arrays_file < 0) return;
    array.remove_prefix(to_next_page(array.data()));
    array.remove_suffix(offset_in_page(array.data() + array.size()));
    replace_pages(array.data(), array.size(), -1, 0);
}

}  // namespace gruppetto
