// Threads that start before Farm. The argument says whose, and whether the kernel needs them.
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <semaphore>
#include <thread>

namespace {

std::binary_semaphore asked{0};
std::binary_semaphore answered{0};

int count_openmp_threads(int wanted) {
    int threads = 0;
#pragma omp parallel reduction(+ : threads) num_threads(wanted)
    threads += 1;
    return threads;
}

int ask_the_pool(int number) {
    asked.release();
    answered.acquire();
    return number;
}

int wait_for_a_stop(int number) {
    std::filesystem::create_directory("waiting");
    std::this_thread::sleep_for(std::chrono::hours(1));
    return number;
}

void start_pool() {
    std::thread([] {
        for (;;) {
            asked.acquire();
            answered.release();
        }
    }).detach();
}

}  // namespace

int main(int argc, char** argv) {
    const std::string_view mode = argc > 1 ? argv[1] : "";
    if (mode == "openmp") {
        count_openmp_threads(2);
    } else {
        start_pool();
    }
    gruppetto::Farm farm(argc, argv);
    if (mode == "needed") farm.map<ask_the_pool>({1});
    if (mode == "stopped") farm.map<wait_for_a_stop>({1});
    std::cout << farm.map<count_openmp_threads>({3})[0] << ' ' << count_openmp_threads(2) << '\n';
}
