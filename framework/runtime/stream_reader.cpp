#include "runtime/stream_reader.hpp"

#include "base/clock.hpp"

namespace gruppetto {

std::shared_ptr<NumberedJob> StreamReader::next(std::uint64_t wanted) {
    constexpr std::uint64_t known_singly = 65536;
    constexpr std::size_t bytes_per_job = 1U << 20U;
    constexpr Seconds long_read = 0.01;
    if (has_ended_) return nullptr;
    const bool in_blocks = position_ >= known_singly;
    const std::uint64_t most =
        in_blocks ? largest_block : std::min({wanted, largest_read_, known_singly - position_});

    detail::Job job = stream_.job;
    const Seconds start = steady_now();
    job.count = stream_.read(job.inputs, most, bytes_per_job);
    // Inputs that are slow to come, as from a pipe, must not wait for those after them.
    largest_read_ = steady_now() - start > long_read ? 1 : std::max(largest_read_, 2 * job.count);
    position_ += job.count;
    has_ended_ = job.count < most && job.inputs.size() < bytes_per_job;
    if (job.count == 0) return nullptr;
    // The last tasks are known singly too, in case a resume has more after them.
    using Call = Submission::Call;
    const PlaceInStream place{position_ - job.count, seed_};
    return std::make_shared<NumberedJob>(
        Submission{.job = std::move(job),
                   .call = in_blocks && !has_ended_ ? Call::block : Call::stream,
                   .late_in_stream = in_blocks ? std::optional(place) : std::nullopt});
}

std::optional<std::uint64_t> StreamReader::unread() const {
    if (has_ended_) return 0;
    if (!stream_.size) return std::nullopt;
    return *stream_.size - std::min(*stream_.size, position_);
}

void StreamReader::consume(const NumberedJob& job, std::uint64_t position,
                           std::string_view results) const {
    stream_.consume(job.inputs(position, job.count() - position), results);
}

void StreamReader::note_errors(const detail::Answers& answers, std::uint64_t position) {
    if (!answers.errors.empty() && (!first_error_ || position < first_error_->first))
        first_error_.emplace(position, answers.errors.begin()->second);
}

void StreamReader::finish() const {
    if (first_error_) throw TaskError(first_error_->second);
}

}  // namespace gruppetto
