#include "master/attempt_logs.hpp"

#include <algorithm>
#include <array>

namespace gruppetto {

OutputExtent AttemptLogs::store(const Output& output, std::uint32_t number) {
    const OutputExtent extent = journal_.store(output.task, output.stream, output.bytes);
    if (output.is_early) journal_.append(OutputStored{number, {extent}});
    return unclaimed_[output.attempt].emplace_back(extent);
}

void AttemptLogs::inherit(AttemptId attempt, std::uint32_t number, const Extents& output) {
    if (output.empty()) return;
    unclaimed_[attempt] = output;
    journal_.append(OutputStored{number, output});
}

AttemptLogs::Extents AttemptLogs::so_far(AttemptId attempt) const {
    const auto held = unclaimed_.find(attempt);
    return held == unclaimed_.end() ? Extents{} : held->second;
}

AttemptLogs::Extents AttemptLogs::claim(const AttemptFact& attempt) {
    const auto held = unclaimed_.find(attempt.id);
    if (held == unclaimed_.end()) return {};
    Extents& extents = held->second;
    const auto later = std::stable_partition(extents.begin(), extents.end(), [&](auto& extent) {
        return extent.task < attempt.tasks.end();
    });
    Extents claimed(extents.begin(), later);
    extents.erase(extents.begin(), later);
    if (extents.empty()) unclaimed_.erase(held);
    return claimed;
}

void AttemptLogs::keep_only_tail(Extents& output) {
    constexpr std::uint64_t tail_size = 1U << 20U;
    std::array<std::uint64_t, 2> kept_bytes{};
    Extents kept;
    Extents freed;
    for (auto extent = output.rbegin(); extent != output.rend(); ++extent) {
        std::uint64_t& bytes = kept_bytes.at(extent->is_error_stream ? 1 : 0);
        (bytes < tail_size ? kept : freed).push_back(*extent);
        bytes += extent->size;
    }
    journal_.discard(freed);
    output.assign(kept.rbegin(), kept.rend());
}

}  // namespace gruppetto
