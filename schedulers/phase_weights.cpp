#include "phase_weights.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/lines.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view weights_heading = "gruppetto phase weights 1";
constexpr double weight_of_the_past = 0.2;

}  // namespace

std::vector<double> PhaseWeights::of(const std::string& host, StepId step,
                                     std::size_t phases) const {
    const auto found = weights_.find({host, step});
    if (found != weights_.end() && found->second.size() == phases) return found->second;
    std::vector<double> equal(phases, 1 / static_cast<double>(phases));
    return equal;
}

void PhaseWeights::learn(const std::string& host, StepId step, const std::vector<double>& seconds) {
    const double whole = std::accumulate(seconds.begin(), seconds.end(), 0.0);
    if (whole <= 0) return;
    std::vector<double> weights = of(host, step, seconds.size());
    for (std::size_t phase = 0; phase < weights.size(); ++phase) {
        weights[phase] =
            weight_of_the_past * weights[phase] + (1 - weight_of_the_past) * seconds[phase] / whole;
    }
    weights_[{host, step}] = weights;
}

void PhaseWeights::load(const std::filesystem::path& path) {
    if (access(path.c_str(), R_OK) != 0) {
        const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
        if (errno == ENOENT && access(folder.c_str(), W_OK) == 0) return;
        throw UsageError(fmt::format("cannot keep a history in {}: {}",
                                     printable(path.string(), 4096), errno_text(errno)));
    }
    const TextFile file = read_text_file(path);
    Lines lines(file);
    if (const auto first = lines.next_with_content();
        first && trim(first->text) != weights_heading) {
        throw UsageError(
            fmt::format("{} is no history that this version reads: line {} is not '{}'", file.name,
                        first->number, weights_heading));
    }
    while (const auto line = lines.next_with_content()) {
        const auto cells = split(trim(line->text), '\t');
        std::vector<double> weights;
        for (std::size_t cell = 2; cell < cells.size(); ++cell)
            weights.push_back(parse_number(cells[cell]).value_or(-1));
        const bool sound =
            std::abs(std::accumulate(weights.begin(), weights.end(), 0.0) - 1) < 0.01 &&
            *std::min_element(weights.begin(), weights.end()) >= 0 && parse_count(cells[1]);
        if (!sound)
            throw UsageError(
                fmt::format("{}: expected a host, a step, and weights that add up to 1",
                            lines.place(line->number)));
        weights_[{std::string(cells[0]), static_cast<StepId>(*parse_count(cells[1]))}] = weights;
    }
}

void PhaseWeights::save(const std::filesystem::path& path) const {
    std::string text = fmt::format("{}\n", weights_heading);
    for (const auto& [key, weights] : weights_) {
        text += fmt::format("{}\t{}", key.first, static_cast<std::uint32_t>(key.second));
        for (const double weight : weights) text += fmt::format("\t{}", weight);
        text += '\n';
    }
    // Other runs may be reading or replacing the same file.
    replace_file(path, fmt::format("{}.{}", path.string(), getpid()), {text});
}

}  // namespace gruppetto
