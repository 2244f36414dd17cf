#include "sim/workload.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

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

Source read_source(const std::filesystem::path& path) {
    const std::string name = path == "-" ? "standard input" : printable(path.string());
    try {
        if (path == "-") return {name, read_all(STDIN_FILENO, name)};
        return {name, read_all(open_file(path, O_RDONLY).get(), name)};
    } catch (const std::system_error& error) {
        throw UsageError(fmt::format("cannot read {}: {}", name, error.code().message()));
    }
}

}  // namespace gruppetto::sim
