// Programs for tests/mpi/test_instrumentation.py. The first argument picks one. Each kernel rests
// at its end, so that a report shows its final count.
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <thread>

extern "C" {
void steps_in_openmp(int count);
int openmp_threads();
void doze(int milliseconds);
}

namespace {

void rest() {
    std::this_thread::sleep_for(std::chrono::seconds(1));
}

void instrumented_steps(int count) {
    steps_in_openmp(count);
    rest();
}

void instrumented_naps(int count) {
    for (int nap = 0; nap < count; ++nap) doze(10);
}

// One thread ticks all along, while more threads than there are counters come and go.
void short_lived_threads(int count, gruppetto::Task& task) {
    std::atomic<bool> done = false;
    std::jthread steady([&] {
        while (!done) task.tick(0);
    });
    for (int round = 0; round < count / 10'000; ++round) {
        std::array<std::jthread, 10> threads;
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (int step = 0; step < 1000; ++step) task.tick();
            });
        }
    }
    done = true;
    rest();
}

void progress_from_a_thread(int count, gruppetto::Task& task) {
    std::jthread([&] { task.progress(count, 2 * count); }).join();
    rest();
}

int team_size(int /*unused*/) {
    return openmp_threads();
}

}  // namespace

int main(int argc, char** argv) {
    gruppetto::Farm farm(argc, argv, {.workers = 1, .out = "run"});
    const std::string name = argv[1];
    const std::vector inputs(std::stoul(argv[2]), std::stoi(argv[3]));
    doze(0);  // on the master, outside any task
    if (name == "steps") farm.map<instrumented_steps>(inputs);
    if (name == "naps") farm.map<instrumented_naps>(inputs);
    if (name == "team") std::cout << farm.map<team_size>(inputs)[0] << '\n';
    if (name == "threads") farm.map<short_lived_threads>(inputs);
    if (name == "progress") farm.map<progress_from_a_thread>(inputs);
}
