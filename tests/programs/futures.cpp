// Linked programs that use futures, one for each first argument.
#include <chrono>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <numeric>
#include <thread>

using gruppetto::AsCompleted;
using gruppetto::Farm;
using gruppetto::Future;

namespace {

void until_file(const std::string& name) {
    while (!std::filesystem::exists(name))
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void touch(const std::string& name) {
    std::ofstream(name, std::ios::app) << "x\n";
}

std::string gated(const std::string& name) {
    touch(name + ".started");
    until_file(name + ".go");
    return name;
}

long scaled(int number, long factor) {
    if (number < 0) throw std::runtime_error("a negative number");
    return number * factor;
}

void shout(int bytes) {
    std::cout << std::string(static_cast<std::size_t>(bytes), '!');
}

// Every third has a folder, and one of those removes it.
int use_folder(int number, gruppetto::Task& task) {
    if (number % 3 == 0) task.output_dir();
    if (number == 1500) std::filesystem::remove(task.output_dir());
    return number;
}

template <class T>
void show(const Future<T>& future) {
    try {
        std::cout << future.get() << '\n';
    } catch (const gruppetto::TaskError& error) {
        std::cout << error.what() << '\n';
    }
}

void order(Farm& farm) {
    AsCompleted<std::string> pending;
    for (const char* name : {"a", "b"}) pending.add(farm.submit<gated>(name));
    touch("b.go");
    show(*pending.next());
    pending.add(farm.submit<gated>("c"));
    touch("c.go");
    show(*pending.next());
    touch("a.go");
    while (const auto future = pending.next()) show(*future);
}

// Each has another shared argument, while workers hold several at once.
void many(Farm& farm) {
    std::vector<Future<long>> futures;
    futures.reserve(2000);
    for (int number = 0; number < 2000; ++number)
        futures.push_back(farm.submit<scaled>(number, long{number % 7}));
    const std::vector<long> between = farm.map<scaled>({1, 2, 3}, 100L);
    int right = 0;
    for (const auto& future : futures) right += future.get() == right * (right % 7) ? 1 : 0;
    std::cout << right << ' ' << between.back() << '\n';
    show(farm.submit<scaled>(-1, 1L));
}

void cancel(Farm& farm) {
    std::vector<Future<std::string>> futures;
    for (const char* name : {"a", "b", "c"}) futures.push_back(farm.submit<gated>(name));
    until_file("a.started");
    until_file("b.started");
    std::cout << futures[0].ready() << futures[2].cancel() << futures[0].cancel()
              << futures[0].cancel() << futures[0].ready() << '\n';
    touch("b.go");
    for (const auto& future : futures) show(future);
    std::cout << futures[1].cancel() << '\n';
}

// Neither a task that goes on nor one whose output nobody reads holds up another's answer.
void unrelated(Farm& farm) {
    const auto endless = farm.submit<gated>("endless");
    const auto loud = farm.submit<shout>(1'000'000);
    std::ofstream answers("answers");
    for (const int number : {-1, -2, -3, -4, 5}) {
        try {
            answers << farm.submit<scaled>(number, 1L).get() << std::endl;
        } catch (const gruppetto::TaskError& error) {
            answers << error.task() << " failed" << std::endl;
        }
    }
    touch("endless.go");
}

void folders(Farm& farm) {
    std::vector<int> numbers(3000);
    std::iota(numbers.begin(), numbers.end(), 1);
    for (const auto& result : farm.try_map<use_folder>(numbers)) {
        if (!result) std::cout << result.error().what() << '\n';
    }
}

// It calls nothing while the tasks run, and awaits none.
void unattended(Farm& farm) {
    for (int number = 0; number < 10; ++number)
        farm.submit<touch>("early" + std::to_string(number));
    until_file("early9");
    farm.submit<touch>("late");
}

void threads(Farm& farm) {
    std::atomic<long> sum{0};
    std::vector<std::jthread> callers;
    for (long factor = 1; factor <= 3; ++factor) {
        callers.emplace_back([&, factor] {
            for (int round = 0; round < 50; ++round)
                sum += farm.map<scaled>({1, 2}, factor)[1] + farm.submit<scaled>(1, factor).get();
        });
    }
    callers.clear();
    std::cout << sum << '\n';
}

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, void (*)(Farm&)> programs{
        {"cancel", cancel},   {"folders", folders},       {"many", many},          {"order", order},
        {"threads", threads}, {"unattended", unattended}, {"unrelated", unrelated}};
    Farm farm(argc, argv, {.workers = 2, .out = "run"});
    programs.at(argv[1])(farm);
}
