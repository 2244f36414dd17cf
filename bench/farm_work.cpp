// The linked work that bench/speed.py times: farm_work WORK COUNT [N]. It prints one figure, which
// is the seconds that the work took unless said otherwise.
#include <chrono>
#include <cstdio>
#include <ctime>
#include <gruppetto/gruppetto.hpp>
#include <numeric>
#include <span>
#include <thread>

namespace {

using gruppetto::Farm;

double unix_time() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

double seconds_for(const auto& work) {
    const double start = unix_time();
    work();
    return unix_time() - start;
}

void require(bool right) {
    if (!right) throw std::runtime_error("the results are wrong");
}

std::vector<long> numbers(long count) {
    std::vector<long> all(static_cast<std::size_t>(count));
    std::iota(all.begin(), all.end(), 0);
    return all;
}

long same(long number) {
    return number;
}

// One copy of the machine code, for the farm and for the plain loop.
[[gnu::noinline]] std::uint64_t churn(long seed, long rounds) {
    auto state = static_cast<std::uint64_t>(seed) + 1;
    for (long round = 0; round < rounds; ++round) {
        state ^= state << 13U;
        state ^= state >> 7U;
        state ^= state << 17U;
    }
    return state;
}

long nap(long number, long milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    return number;
}

char last_byte(const std::vector<char>& bytes) {
    return bytes.back();
}

double churn_without_farm(long count, long rounds) {
    std::atomic<long> next = 0;
    std::atomic<std::uint64_t> sum = 0;
    return seconds_for([&] {
        std::vector<std::jthread> threads(std::thread::hardware_concurrency());
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (long task = next++; task < count; task = next++) sum += churn(task, rounds);
            });
        }
    });
}

double time_work(Farm& farm, std::string_view work, long count, long n) {
    if (work == "bulk") {
        const std::vector inputs(static_cast<std::size_t>(count),
                                 std::vector<char>(100'000'000, 'x'));
        // The buffers on the way are warm, as those of raw_mpi are.
        if (n > 0) farm.map<last_byte>(std::span(inputs).first(2));
        return seconds_for([&] { require(farm.map<last_byte>(inputs).back() == 'x'); });
    }
    const std::vector<long> inputs = numbers(count);
    if (work == "churn") return seconds_for([&] { farm.map<churn>(inputs, n); });
    // The master's CPU seconds.
    if (work == "nap-cpu") {
        const std::clock_t start = std::clock();
        farm.map<nap>(inputs, n);
        return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    }
    if (work == "nap") return seconds_for([&] { require(farm.map<nap>(inputs, n) == inputs); });
    return seconds_for([&] {
        for (long round = 0; round < n; ++round) require(farm.map<same>(inputs) == inputs);
    });
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    const std::string_view work = argv[1];
    const long count = std::stol(argv[2]);
    const long n = argc > 3 ? std::stol(argv[3]) : 1;
    if (work == "churn-plain") {
        std::printf("%.6f\n", churn_without_farm(count, n));
        return 0;
    }
    Farm farm(argc, argv, {.idempotent = true});
    farm.map<same>({-1});
    // "first" is the time of day of the first result.
    std::printf("%.6f\n", work == "first" ? unix_time() : time_work(farm, work, count, n));
}
