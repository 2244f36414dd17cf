// Owned descriptors, and whole reads and writes. Failures are std::system_error.
#pragma once

#include <poll.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/seconds.hpp"

namespace gruppetto {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd();

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

struct Pipe {
    Fd read;
    Fd write;
};

// A file's content as it was when mapped.
class MappedFile {
public:
    explicit MappedFile(const std::filesystem::path& path);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();

    std::string_view bytes() const { return bytes_; }

private:
    std::string_view bytes_;
};

[[noreturn]] void throw_errno(const std::string& what);
std::string errno_text(int number);

// Takes ownership of the descriptor that a system call returned. Throws if the call failed.
Fd owned(int fd, const std::string& what);
Fd open_file(const std::filesystem::path& path, int flags);
// For reading, and not through a link; empty if it fails. It opens the folder first, which makes
// NFS ask its server, so that a new file is seen at once.
Fd open_afresh(const std::filesystem::path& file);
Pipe make_pipe();
std::uint64_t file_size(int fd);

void write_all(int fd, std::string_view bytes, const std::string& name);
std::string read_all(int fd, const std::string& name);
// Returns fewer than `size` bytes only at the file's end.
std::string read_at(int fd, std::uint64_t offset, std::size_t size);
// None if the file cannot be read. It suits /proc and /sys, where files come and go.
std::optional<std::string> try_read_file(const std::filesystem::path& path);

// Returns when a descriptor is ready, a signal arrives or the time is up.
void wait_for_any(std::span<pollfd> fds, Seconds timeout);
bool readable(int fd, Seconds timeout = 0);
std::size_t bytes_waiting(int pipe);

}  // namespace gruppetto
