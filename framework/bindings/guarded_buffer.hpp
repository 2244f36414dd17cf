// Memory for a Fortran kernel's input or result, which ends at a page that cannot be touched.
//
// A kernel that takes the value for a larger one then ends its process with a message, where it
// would have computed a wrong number. This needs no debug information, and covers x(*) too.
#pragma once

#include <string>

namespace gruppetto {

// It must live for as long as the process does.
class GuardedBuffer {
public:
    // `role` names the value in the message.
    explicit GuardedBuffer(std::string_view role);
    GuardedBuffer(const GuardedBuffer&) = delete;
    GuardedBuffer& operator=(const GuardedBuffer&) = delete;

    // Room with any content, until the next call.
    char* room_for(std::size_t size);
    // In a signal handler: ends the process if the address is in the guard.
    void exit_if_guarding(const void* address) const;

private:
    std::string message_;
    char* start_ = nullptr;
    std::size_t capacity_ = 0;
};

}  // namespace gruppetto
