// Cuts the inputs of for_each into jobs, and hands their results to its caller.
//
// A resume knows the first tasks one by one, as it knows those of a map. There may be billions, so
// it knows the later ones in blocks, which therefore must begin at the same inputs in every
// session.
#pragma once

#include "master/jobs/numbered_job.hpp"

namespace gruppetto {

class StreamReader {
public:
    explicit StreamReader(const detail::StreamedJob& stream) : stream_(stream) {}

    // About as many tasks as are `wanted`, or a block. Null once there are no more.
    std::shared_ptr<NumberedJob> next(std::uint64_t wanted);
    bool has_ended() const { return has_ended_; }
    // None if the range does not tell.
    std::optional<std::uint64_t> unread() const;

    // `results` follow each other from that position on.
    void consume(const NumberedJob& job, std::uint64_t position, std::string_view results) const;
    // For each job that has ended, with its first position in the stream.
    void note_errors(const detail::Answers& answers, std::uint64_t position);
    std::uint64_t position() const { return position_; }
    // Throws the TaskError of the first input that has one.
    void finish() const;

private:
    const detail::StreamedJob& stream_;
    std::uint64_t position_ = 0;
    std::uint64_t largest_read_ = 1;
    bool has_ended_ = false;
    std::shared_ptr<std::optional<std::uint64_t>> seed_ =
        std::make_shared<std::optional<std::uint64_t>>();
    std::optional<std::pair<std::uint64_t, TaskError>> first_error_;
};

}  // namespace gruppetto
