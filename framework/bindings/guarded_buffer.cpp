#include "bindings/guarded_buffer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <tuple>
#include <vector>

#include "base/errors.hpp"
#include "base/file.hpp"

namespace gruppetto {
namespace {

// A multiple of any page size.
constexpr std::size_t guard_size = std::size_t{1} << 20U;
// Vectorised libraries may read a little past an array. A value that is longer than this gets as
// much to spare, and one of twice its size still reaches the guard.
constexpr std::size_t spare_bytes = 32;

std::vector<const GuardedBuffer*> guarded_buffers;
struct sigaction earlier_fault_action {};

void on_fault_near_guard(int signal, siginfo_t* info, void* /*context*/) {
    const bool is_fault = info->si_code > 0;  // and not sent by a process
    for (const GuardedBuffer* buffer : guarded_buffers) {
        if (is_fault) buffer->exit_if_guarding(info->si_addr);
    }
    // The instruction is tried again, and its fault then goes to the earlier handler.
    sigaction(signal, &earlier_fault_action, nullptr);
    if (!is_fault) raise(signal);
}

}  // namespace

GuardedBuffer::GuardedBuffer(std::string_view role)
    : message_(fmt::format("gruppetto: the kernel went past the end of its {}, so it declares "
                           "another type, kind or shape than it was given\n",
                           role)) {
    guarded_buffers.push_back(this);
    if (guarded_buffers.size() > 1) return;
    struct sigaction action {};
    action.sa_sigaction = &on_fault_near_guard;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlier_fault_action);
}

char* GuardedBuffer::room_for(std::size_t size) {
    const std::size_t needed = size > spare_bytes ? size + spare_bytes : size;
    if (needed >= capacity_) {
        const std::size_t capacity = (needed / guard_size + 1) * guard_size;
        void* const mapped = mmap(nullptr, capacity + guard_size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == MAP_FAILED) throw_errno("no memory for a kernel's value");
        if (start_ != nullptr) munmap(start_, capacity_ + guard_size);
        start_ = static_cast<char*>(mapped);
        capacity_ = capacity;
        if (mprotect(start_ + capacity_, guard_size, PROT_NONE) != 0)
            throw_errno("cannot guard a kernel's value");
    }
    return start_ + capacity_ - needed;
}

void GuardedBuffer::exit_if_guarding(const void* address) const {
    const auto guard = reinterpret_cast<std::uintptr_t>(start_) + capacity_;
    if (start_ == nullptr || reinterpret_cast<std::uintptr_t>(address) - guard >= guard_size)
        return;
    std::ignore = write(STDERR_FILENO, message_.data(), message_.size());
    _exit(exit_code::usage);
}

}  // namespace gruppetto
