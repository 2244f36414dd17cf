#include "sim/workload.hpp"

#include <algorithm>

namespace gruppetto::sim {

std::uint32_t most_at_once(const std::vector<Span>& spans) {
    std::vector<std::pair<Seconds, int>> changes;
    for (const Span& span : spans) {
        changes.emplace_back(span.start, 1);
        changes.emplace_back(span.end, -1);
    }
    std::sort(changes.begin(), changes.end());
    int running = 0;
    int most = spans.empty() ? 0 : 1;
    for (const auto& [time, change] : changes) most = std::max(most, running += change);
    return static_cast<std::uint32_t>(most);
}

}  // namespace gruppetto::sim
