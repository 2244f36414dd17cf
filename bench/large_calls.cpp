// The linked work that bench/large_work.py measures: large_calls WORK COUNT. It prints the seconds
// that the work took, and the master's peak memory in bytes once the record is written.
#include <sys/resource.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <gruppetto/gruppetto.hpp>
#include <numeric>
#include <set>
#include <thread>

#include "counting.hpp"

namespace {

using gruppetto::Farm;

double seconds_for(const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void require(bool right) {
    if (!right) throw std::runtime_error("the results are wrong");
}

// It lasts long enough for every worker to get one, and for its memory to be seen.
std::pair<double, int> sum_table(int /*input*/, const std::vector<double>& table,
                                 gruppetto::Task& task) {
    const double sum = std::accumulate(table.begin(), table.end(), 0.0);
    std::this_thread::sleep_for(std::chrono::seconds(2));
    return {sum, task.worker()};
}

double table(Farm& farm, long bytes) {
    const auto count = static_cast<std::size_t>(bytes) / sizeof(double);
    const auto shared = farm.share(std::vector(count, 1.0));
    return seconds_for([&] {
        std::set<int> workers;
        for (const auto& [sum, worker] : farm.map<sum_table>(counting(16), shared)) {
            require(sum == static_cast<double>(count));
            workers.insert(worker);
        }
        require(workers.size() == 8);
    });
}

double look_up(int index, const std::vector<double>& table) {
    return table[static_cast<std::size_t>(index)];
}

double one(int /*index*/) {
    return 1;
}

// For one map, with the table already on the node.
template <auto kernel>
double small_maps(Farm& farm, long count, const auto&... table) {
    const auto map = [&] { require(farm.map<kernel>({0, 1, 2, 3}, table...)[3] == 1); };
    for (int round = 0; round < 20; ++round) map();
    return seconds_for([&] {
               for (long round = 0; round < count; ++round) map();
           }) /
           static_cast<double>(count);
}

std::vector<double> hundred_megabytes() {
    return std::vector(12'500'000, 1.0);
}

double trial(long number) {
    return static_cast<double>(number * 7919 % 1000) / 1000;
}

double histogram(Farm& farm, long count, bool streamed) {
    std::array<long, 100> bins{};
    const auto add = [&](long, double result) {
        ++bins.at(static_cast<std::size_t>(result * 100));
    };
    const double seconds = seconds_for([&] {
        if (streamed) return farm.for_each<trial>(counting(count), add);
        for (const double result : farm.map<trial>(counting(count))) add(0, result);
    });
    require(std::accumulate(bins.begin(), bins.end(), 0L) == count);
    return seconds;
}

std::vector<double> field(long number) {
    return std::vector(50'000'000 / sizeof(double), static_cast<double>(number));
}

double fields(Farm& farm, long count) {
    return seconds_for([&] {
        farm.for_each<field>(counting(count), [](long number, const auto& result) {
            require(result.back() == static_cast<double>(number));
        });
    });
}

long next(long number) {
    return number + 1;
}

double chain(Farm& farm, long count) {
    return seconds_for([&] {
        auto last = farm.submit<next>(0);
        for (long link = 1; link < count; ++link) last = farm.submit<next>(last);
        require(last.get() == count);
    });
}

double time_work(Farm& farm, std::string_view work, long count) {
    if (work == "table") return table(farm, count);
    if (work == "maps") return small_maps<one>(farm, count);
    if (work == "maps-shared")
        return small_maps<look_up>(farm, count, farm.share(hundred_megabytes()));
    if (work == "maps-plain") return small_maps<look_up>(farm, count, hundred_megabytes());
    if (work == "fields") return fields(farm, count);
    if (work == "chain") return chain(farm, count);
    return histogram(farm, count, work == "for_each");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    double seconds = 0;
    {
        Farm farm(argc, argv, {.idempotent = true});
        farm.map<one>({0});
        seconds = time_work(farm, argv[1], std::stol(argv[2]));
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::printf("%.9f %ld\n", seconds, usage.ru_maxrss * 1024);
}
