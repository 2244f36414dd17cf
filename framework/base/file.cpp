#include "base/file.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/controls.hpp"

namespace gruppetto {

Fd::~Fd() {
    if (fd_ >= 0) close(fd_);
}

MappedFile::MappedFile(const std::filesystem::path& path) {
    const Fd file = open_file(path, O_RDONLY);
    const std::size_t size = file_size(file.get());
    if (size == 0) return;
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (data == MAP_FAILED) throw_errno("cannot read " + path.string());
    bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::~MappedFile() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void throw_errno(const std::string& what) {
    throw std::system_error(errno, std::generic_category(), escape_controls(what));
}

std::string errno_text(int number) {
    return std::generic_category().message(number);
}

Fd owned(int fd, const std::string& what) {
    if (fd < 0) throw_errno(what);
    return Fd(fd);
}

Fd open_file(const std::filesystem::path& path, int flags) {
    const std::string what = "cannot open " + path.string();
    return owned(open(path.c_str(), flags | O_CLOEXEC, 0666), what);
}

Fd open_afresh(const std::filesystem::path& file) {
    const Fd folder(open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return Fd(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::uint64_t file_size(int fd) {
    struct stat status {};
    if (fstat(fd, &status) != 0) throw_errno("cannot find a file's size");
    return static_cast<std::uint64_t>(status.st_size);
}

void write_all(int fd, std::string_view bytes, const std::string& name) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno == EAGAIN) {
            pollfd room{fd, POLLOUT, 0};
            wait_for_any({&room, 1}, 1);
        } else if (errno != EINTR) {
            throw_errno("cannot write " + name);
        }
    }
}

std::string read_all(int fd, const std::string& name) {
    std::string all;
    std::array<char, 16384> buffer;
    for (;;) {
        const ssize_t got = read(fd, buffer.data(), buffer.size());
        if (got == 0) return all;
        if (got > 0) {
            all.append(buffer.data(), static_cast<std::size_t>(got));
        } else if (errno == EAGAIN) {
            readable(fd, 1);
        } else if (errno != EINTR) {
            throw_errno("cannot read " + name);
        }
    }
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size) {
    std::string bytes(size, '\0');
    std::size_t filled = 0;
    while (filled < size) {
        const ssize_t got =
            pread(fd, bytes.data() + filled, size - filled, static_cast<off_t>(offset + filled));
        if (got == 0) break;
        if (got > 0) {
            filled += static_cast<std::size_t>(got);
        } else if (errno != EINTR) {
            throw_errno("cannot read a file");
        }
    }
    bytes.resize(filled);
    return bytes;
}

std::optional<std::string> try_read_file(const std::filesystem::path& path) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return std::nullopt;
    try {
        return read_all(file.get(), path);
    } catch (const std::system_error&) {
        return std::nullopt;
    }
}

void wait_for_any(std::span<pollfd> fds, Seconds timeout) {
    timeout = std::clamp(timeout, 0.0, 3600.0);
    const auto whole = static_cast<time_t>(timeout);
    const timespec limit{whole, static_cast<long>((timeout - static_cast<Seconds>(whole)) * 1e9)};
    for (pollfd& fd : fds) fd.revents = 0;
    ppoll(fds.data(), fds.size(), &limit, nullptr);
}

bool readable(int fd, Seconds timeout) {
    pollfd watch{fd, POLLIN, 0};
    wait_for_any({&watch, 1}, timeout);
    return watch.revents != 0;
}

std::size_t bytes_waiting(int pipe) {
    int count = 0;
    return ioctl(pipe, FIONREAD, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

}  // namespace gruppetto
