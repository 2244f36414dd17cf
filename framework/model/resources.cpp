#include "model/resources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace gruppetto {
namespace {

std::uint32_t share_of_each_gpu(const Shape& shape) {
    return std::min(shape.gpus, whole_gpu);
}

std::uint32_t gpus_of_each_rank(const Shape& shape) {
    return (shape.gpus + whole_gpu - 1) / whole_gpu;
}

}  // namespace

std::optional<std::uint32_t> thousandths_of_gpus(double gpus) {
    const bool is_share = gpus * whole_gpu >= 1 && gpus < 1;
    const bool is_whole = gpus >= 0 && gpus <= whole_gpu && gpus == std::floor(gpus);
    if (!is_share && !is_whole) return std::nullopt;
    // Rounded down, so that three shares of 0.3333 fit.
    return static_cast<std::uint32_t>(gpus * whole_gpu + 1e-6);
}

std::string describe(const Shape& shape) {
    std::string text = counted(shape.cpus, "CPU");
    if (shape.gpus >= whole_gpu) text += " and " + counted(shape.gpus / whole_gpu, "GPU");
    if (shape.gpus % whole_gpu != 0)
        text += fmt::format(" and {:g} of a GPU", static_cast<double>(shape.gpus) / whole_gpu);
    if (shape.ranks > 1) text = fmt::format("{} ranks of {} each", shape.ranks, text);
    if (shape.memory > 0) text += fmt::format(", and {} of memory", format_bytes(shape.memory));
    return text;
}

Room::Room(const Capacity& capacity)
    : cpus_(capacity.cpus),
      memory_(static_cast<std::int64_t>(capacity.memory)),
      gpus_(capacity.gpus, whole_gpu) {}

bool Room::is_overdrawn() const {
    return cpus_ < 0 || memory_ < 0 ||
           std::ranges::any_of(gpus_, [](std::int64_t free) { return free < 0; });
}

std::uint32_t Room::ranks_for(const Shape& shape) const {
    std::int64_t ranks = std::min<std::int64_t>(shape.ranks, cpus_ / shape.cpus);
    if (const auto each = static_cast<std::int64_t>(shape.memory / shape.ranks); each > 0)
        ranks = std::min(ranks, memory_ / each);
    if (shape.gpus > 0 && ranks > 0) {
        std::int64_t shares = 0;
        for (const std::int64_t free : gpus_)
            shares += std::max<std::int64_t>(free, 0) / share_of_each_gpu(shape);
        ranks = std::min(ranks, shares / gpus_of_each_rank(shape));
    }
    return static_cast<std::uint32_t>(std::max<std::int64_t>(ranks, 0));
}

Grant Room::grant(const Shape& shape, std::uint32_t ranks) const {
    Grant grant{ranks, shape.cpus, shape.memory / shape.ranks * ranks, share_of_each_gpu(shape)};
    grant.spans_nodes = ranks < shape.ranks;
    std::vector<std::int64_t> free = gpus_;
    const auto cost = [&](std::int64_t left) { return std::pair(left < grant.gpu_share, left); };
    while (grant.gpus.size() < std::size_t{ranks} * gpus_of_each_rank(shape)) {
        const auto gpu = std::ranges::min_element(free, {}, cost);
        *gpu -= grant.gpu_share;
        grant.gpus.push_back(static_cast<std::uint32_t>(gpu - free.begin()));
    }
    return grant;
}

Room Room::within(const Room& other) const {
    Room both = *this;
    both.cpus_ = std::min(cpus_, other.cpus_);
    both.memory_ = std::min(memory_, other.memory_);
    for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu)
        both.gpus_[gpu] = std::min(gpus_[gpu], other.gpus_[gpu]);
    return both;
}

void Room::change(const Grant& grant, int sign) {
    cpus_ += sign * std::int64_t{grant.ranks} * grant.cpus;
    memory_ += sign * static_cast<std::int64_t>(grant.memory);
    for (const std::uint32_t gpu : grant.gpus) {
        if (gpu < gpus_.size()) gpus_[gpu] += sign * std::int64_t{grant.gpu_share};
    }
}

bool could_hold(const std::vector<Room>& nodes, const Shape& shape) {
    std::uint64_t ranks = 0;
    for (const Room& node : nodes) ranks += node.ranks_for(shape);
    return ranks >= shape.ranks;
}

}  // namespace gruppetto
