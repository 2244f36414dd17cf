// Futures as arguments, and windows of futures.
#include <sys/resource.h>
#include <numeric>
#include <set>

#include "programs.hpp"

namespace {

long gated(long number) {
    log_line("started", number);
    until_file("go");
    return number;
}

long add(long first, long second) {
    return first + second;
}

long total(const std::vector<long>& numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), 0L);
}

std::size_t length(const std::string& text) {
    return text.size();
}

void graph(Farm& farm) {
    const auto root = farm.submit<gated>(2);
    const auto left = farm.submit<triple>(root);
    const auto right = farm.submit<add>(10, root);
    const auto both = farm.submit<add>(left, right);
    const auto all = farm.submit<total>(std::vector{root, left, right, both, root});
    const auto letters = farm.submit<length>(farm.submit<spell>(both));
    auto chain = root;
    for (int link = 0; link < 500; ++link) chain = farm.submit<add>(chain, 1);
    log_line("go", 0);
    std::cout << all.id() << ' ' << all.get() << ' ' << letters.get() << ' ' << chain.get() << ' '
              << farm.map<add>(std::vector{left, right}, both)[1] << '\n';
}

std::size_t length_of_shared(int /*input*/, const std::string& text) {
    return text.size();
}

// Prints how many times the parent's result fits into what the master's memory has grown by.
void fan_out(Farm& farm) {
    const auto peak = [] {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
    };
    const std::size_t before = peak();
    const auto parent = farm.submit<large_text>(farm.submit<gated>(1));
    std::vector<Future<std::size_t>> lengths;
    for (int child = 0; child < 40; ++child) {
        lengths.push_back(farm.submit<length>(parent));
        lengths.push_back(farm.submit<length_of_shared>(child, parent));
    }
    log_line("go", 0);
    std::set<std::size_t> distinct;
    for (const auto& each : lengths) distinct.insert(each.get());
    std::cout << *distinct.begin() << ' ' << distinct.size() << ' '
              << (peak() - before) / *distinct.begin() << '\n';
}

void broken_graph(Farm& farm) {
    const auto bad = farm.submit<triple>(farm.submit<gated>(-1));
    auto chain = bad;
    for (int link = 0; link < 20'000; ++link) chain = farm.submit<triple>(chain);
    const auto good = farm.submit<triple>(1);
    const auto mixed = farm.submit<add>(good, bad);
    log_line("go", 0);
    print_error([&] { chain.get(); });
    print_error([&] { mixed.get(); });
    print_error([&] { farm.submit<triple>(bad).get(); });
    std::cout << farm.submit<triple>(good).get() << '\n';
}

std::uint64_t write_file(long number, Task& task) {
    std::ofstream(task.output_dir() / "number") << number;
    return task.id();
}

long read_file(std::uint64_t task) {
    long number = -1;
    std::ifstream("run/results/" + std::to_string(task) + "/number") >> number;
    return number;
}

void folders(Farm& farm) {
    std::vector<Future<long>> read;
    for (long number = 0; number < 50; ++number)
        read.push_back(farm.submit<read_file>(farm.submit<write_file>(number)));
    std::cout << farm.submit<total>(read).get() << '\n';
}

std::string text_in(const std::string& name) {
    std::string text;
    std::ifstream(name) >> text;
    return text;
}

void text_and_length(Farm& farm) {
    const auto text = farm.submit<text_in>("text");
    std::cout << text.get() << ' ' << farm.submit<length>(text).get() << '\n';
}

// Its result is not the same each time.
long from_file(const std::string& name) {
    long number = 0;
    std::ifstream(name) >> number;
    return number;
}

void changing_parent(Farm& farm) {
    const auto parent = farm.submit<from_file>("number");
    if (words.empty()) std::cout << farm.submit<triple>(farm.submit<triple>(parent)).get() << '\n';
}

void cancel(Farm& farm) {
    const auto running = farm.submit<gated>(1);
    const auto done = farm.submit<triple>(1);
    auto child = farm.submit<triple>(running);
    const auto grandchild = farm.submit<triple>(child);
    std::cout << done.wait_for(1h) << running.wait_for(20ms) << child.cancel() << '\n';
    print_error([&] { grandchild.get(); });

    AsCompleted<long> some;
    for (long number = 2; number < 100; ++number) some.add(farm.submit<gated>(number));
    const auto other_child = farm.submit<triple>(running);
    std::cout << some.wait_for(20ms) << ' ' << some.cancel_all() << ' ' << some.wait_for(0s)
              << running.ready() << ' ';
    std::cout << farm.cancel_all() << ' ' << farm.cancel_all() << ' ' << done.get() << '\n';
    print_error([&] { other_child.get(); });
}

long paced(long number, Task& task) {
    for (int step = 1; step <= 10; ++step) {
        std::this_thread::sleep_for(10ms);
        task.progress(step, 10);
    }
    return number;
}

void window(Farm& farm) {
    AsCompleted<long> pending;
    for (long number = 0; number < number_given(); ++number)
        pending.add(farm.submit<paced>(number));
    while (pending.next() && !std::filesystem::exists("stop")) {
        if (words.size() > 1) pending.add(farm.submit<paced>(0));
    }
    farm.cancel_all();
}

}  // namespace

Programs graph_programs() {
    return {{"graph", graph},     {"broken_graph", broken_graph},
            {"folders", folders}, {"changing_parent", changing_parent},
            {"cancel", cancel},   {"window", window},
            {"fan_out", fan_out}, {"text_and_length", text_and_length}};
}
