// Equal tasks that sleep, so that many workers fit on few cores. Slow one worker and watch:
//   GRUPPETTO_OPTIONS='-n 8 --inject slow:3:10' straggler
#include <chrono>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <map>
#include <thread>

#include "arguments.hpp"

int nap(int steps, bool checkpoints, gruppetto::Task& task) {
    for (int step = task.restore<int>().value_or(0) + 1; step <= steps; ++step) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        task.progress(step, steps);
        if (checkpoints) task.checkpoint(step);
    }
    return task.worker();
}

int main(int argc, char** argv) {
    constexpr auto usage = "straggler [TASKS [STEPS_OF_10_MS [checkpoints]]]";
    const int tasks = size_argument(argc, argv, 1, 32, usage);
    const int steps = size_argument(argc, argv, 2, 100, usage);
    gruppetto::Farm farm(argc, argv, {.idempotent = true});

    const std::vector<int> inputs(static_cast<std::size_t>(tasks), steps);
    std::map<int, int> wins;
    for (const int worker : farm.map<nap>(inputs, argc > 3)) ++wins[worker];
    for (const auto& [worker, count] : wins) {
        std::cout << "worker " << worker << " finished " << count << " of " << tasks << '\n';
    }
}
