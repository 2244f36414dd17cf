#include "base/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// A power of two, as is the limit, so that the text's buffer doubles up to the limit and no
// further.
constexpr std::size_t text_block = 1U << 16U;
constexpr Seconds patience_for_input = 5;

class TextLoader {
public:
    TextLoader(int fd, TextFile& file) : fd_(fd), file_(file), size_(file_size(fd)) {}

    void load() {
        const bool in_lines = file_.record_end == RecordEnd::line;
        std::string& text = file_.text;
        text.reserve(text_block);
        for (std::string_view block = next_block(); !block.empty(); block = next_block()) {
            const bool is_binary = in_lines && block.find('\0') != std::string_view::npos;
            if (text.size() + block.size() > size_) check_limits(block, in_lines ? '\n' : '\0');
            if (!is_binary && text.capacity() < size_) text.reserve(size_);
            text += block;
            if (is_binary) return;
        }
    }

private:
    // Returns an empty block at the end of the input.
    std::string_view next_block() {
        for (;;) {
            if (size_ == 0 && steady_now() > tell_at_) {
                tell_at_ = never;
                say(fmt::format("still reading {}; nothing starts before it has ended",
                                file_.name));
            }
            if (!readable(fd_, 1)) continue;
            const ssize_t got = read(fd_, buffer_.data(), buffer_.size());
            if (got >= 0) return {buffer_.data(), static_cast<std::size_t>(got)};
            if (errno != EINTR && errno != EAGAIN) throw_errno("cannot read");
        }
    }

    void check_limits(std::string_view block, char record_end) {
        const char* const end = block.data() + block.size();
        for (const char* byte = block.data(); byte != end; ++byte)
            records_ += *byte == record_end ? 1 : 0;
        if (records_ > most_streamed_records) {
            throw UsageError(fmt::format("{} has more than {} {}; does it ever end?", file_.name,
                                         most_streamed_records,
                                         record_end == '\n' ? "lines" : "entries"));
        }
        if (file_.text.size() + block.size() > size_ + most_streamed_bytes) {
            throw UsageError(fmt::format(
                "{} has not ended after {} GiB; if it does end, save it to a file and name that",
                file_.name, most_streamed_bytes >> 30U));
        }
    }

    int fd_;
    TextFile& file_;
    std::uint64_t size_;  // 0 for a pipe or a device
    std::uint64_t records_ = 0;
    Seconds tell_at_ = steady_now() + patience_for_input;
    std::string buffer_ = std::string(text_block, '\0');
};

}  // namespace

TextFile read_text_file(const std::string& path, std::string comment, RecordEnd record_end) {
    TextFile file{path == "-" ? "standard input" : printable(path, 4096), "", std::move(comment),
                  record_end};
    try {
        const Fd source = path == "-" ? owned(dup(STDIN_FILENO), path) : open_file(path, O_RDONLY);
        TextLoader(source.get(), file).load();
    } catch (const std::system_error& error) {
        throw UsageError(fmt::format("cannot read {}: {}", file.name, error.code().message()));
    } catch (const std::bad_alloc&) {
        throw UsageError(
            fmt::format("{} is endless, or too large for the memory of this process", file.name));
    }
    return file;
}

}  // namespace gruppetto
