// The seeds that tasks get.
#include <set>

#include "../counting.hpp"
#include "programs.hpp"

namespace {

using Draw = std::pair<long, std::uint64_t>;

Draw draw(long number, Task& task) {
    return {number, task.seed()};
}

Draw draw_again(const Draw& earlier, Task& task) {
    return {earlier.first, task.seed()};
}

std::uint64_t draw_or_fail(long /*number*/, Task& task) {
    if (task.id() == 2 && std::filesystem::exists("fail")) throw std::runtime_error("not now");
    return task.seed();
}

void replicas(Farm& farm) {
    for (const auto& seed : farm.try_map<draw_or_fail>(std::vector(5, 0L)))
        std::cout << (seed ? *seed : 0) << '\n';
}

void late_seed(Farm& farm) {
    farm.for_each<draw>(counting(number_given()), [](long number, const Draw& drawn) {
        if (number == 66'000) std::cout << drawn.second << '\n';
    });
}

// A tree that grows in the order in which tasks end, or against it.
void seeds(Farm& farm) {
    const long sign = words.empty() ? 1 : -1;
    std::multiset<Draw> draws;
    std::vector<Future<Draw>> children;
    AsCompleted<Draw> pending;
    pending.add(farm.submit<draw>(1));
    while (const auto done = pending.next()) {
        const long number = draws.insert(done->get())->first;
        children.push_back(farm.submit<draw_again>(*done));
        for (const long side : {(1 - sign) / 2, (1 + sign) / 2}) {
            if (number < 32) pending.add(farm.submit<draw>(2 * number + side));
        }
    }
    for (const auto& child : children) draws.insert(child.get());
    for (const Draw& replica : farm.map<draw>(std::vector(100, 0L))) draws.insert(replica);
    const auto zero = [](long) { return 0L; };
    farm.for_each<draw>(counting(100'000L, zero),
                        [&](long, const Draw& replica) { draws.insert(replica); });
    std::uint64_t sum = 0;
    std::set<std::uint64_t> distinct;
    for (const auto& [number, seed] : draws) {
        sum += static_cast<std::uint64_t>(number + 1) * seed;
        distinct.insert(seed);
    }
    std::cout << draws.size() << ' ' << distinct.size() << ' ' << sum << '\n';
}

}  // namespace

Programs seed_programs() {
    return {{"replicas", replicas}, {"late_seed", late_seed}, {"seeds", seeds}};
}
