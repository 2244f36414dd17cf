#pragma once

#include <unistd.h>

#include "base/file.hpp"

namespace gruppetto {

// For exports, which may be larger than memory. Failures are std::system_error.
class BufferedOutput {
public:
    BufferedOutput(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

    void write(std::string_view text) {
        if (buffer_.append(text).size() > 1U << 16U) flush();
    }
    bool is_terminal() const { return isatty(fd_) != 0; }
    // Due at the end.
    void flush() { write_all(fd_, std::exchange(buffer_, {}), name_); }

private:
    int fd_;
    std::string name_;
    std::string buffer_;
};

}  // namespace gruppetto
