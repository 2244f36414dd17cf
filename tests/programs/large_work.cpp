// Linked programs for callables, share, for_each, graphs of futures and seeds, one for each first
// argument.
#include <sys/resource.h>

#include <chrono>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <numeric>
#include <set>
#include <span>
#include <sstream>
#include <thread>

#include "counting.hpp"

using gruppetto::AsCompleted;
using gruppetto::Farm;
using gruppetto::Future;
using gruppetto::Task;
using namespace std::chrono_literals;

double on_other_line(Farm& farm);

namespace {

std::vector<std::string> words;  // after the first

long number_given() {
    return std::stol(words.at(0));
}

void until_file(const std::string& name) {
    while (!std::filesystem::exists(name)) std::this_thread::sleep_for(10ms);
}

void log_line(const std::string& name, long number) {
    std::ofstream(name, std::ios::app) << number << '\n';
}

void print_error(const auto& action) {
    try {
        action();
        std::cout << "no error\n";
    } catch (const std::exception& error) {
        std::cout << error.what() << '\n';
    }
}

// Callables.

struct Line {
    double slope;
    double offset;

    double at(double x) const { return slope * x + offset; }
    double scaled(double x, int factor, Task& task) const noexcept {
        task.progress(1, 1);
        return at(x) * factor;
    }
    double root() { return slope = -offset / slope; }
};

struct Square {
    int operator()(int x) { return x * x; }
};

struct Scale {
    int factor;
    int operator()(int x) const { return x * factor; }
};

std::size_t append_and_count(std::string& text, std::string_view more) {
    return text.append(more).size();
}

void callables(Farm& farm) {
    const Line line{2, 1};
    const auto negate = [](int x) { return -x; };
    std::cout << farm.map<&Line::at>({1, 2}, line)[1] << ' '
              << farm.submit<&Line::scaled>(1, farm.share(line), 10).get() << ' '
              << farm.map<&Line::root>(std::vector{line})[0] << ' ' << farm.map<Square{}>({3})[0]
              << ' ' << farm.map<Scale{2}>({3})[0] << ' ' << farm.map<Scale{5}>({3})[0] << ' '
              << farm.map<negate>({3})[0] << ' ' << farm.map<append_and_count>({"ab"}, "cde")[0]
              << ' ' << on_other_line(farm) << '\n';
}

// Shared values.

// The place of an array's middle in the node's memory, or -1 if the runner has its own copy.
long place_in_node(std::span<const double> array) {
    const auto address = reinterpret_cast<std::uintptr_t>(&array[array.size() / 2]);
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        std::uintptr_t offset = 0;
        char dash = 0;
        std::string access;
        std::istringstream(line) >> std::hex >> start >> dash >> end >> access >> offset;
        if (address >= start && address < end && line.find("memfd") != std::string::npos)
            return static_cast<long>(offset + address - start);
    }
    return -1;
}

using Look = std::pair<double, long>;  // the sum, and the place

Look look_at_span(int /*input*/, std::span<const double> table) {
    return {std::accumulate(table.begin(), table.end(), 0.0), place_in_node(table)};
}

Look look_at_vector(int input, const std::vector<double>& table) {
    return look_at_span(input, table);
}

using Tables = std::tuple<std::string, std::vector<double>, int, std::vector<double>>;

Look look_at_second(int input, const Tables& tables) {
    return look_at_span(input, std::get<3>(tables));
}

std::vector<double> counting_from(double first) {
    std::vector<double> table(5'000'001);
    std::iota(table.begin(), table.end(), first);
    return table;
}

void print(const std::vector<Look>& looks) {
    for (const auto& [sum, place] : std::set(looks.begin(), looks.end()))
        std::cout << static_cast<long>(sum) << ' ' << place << '\n';
}

void shared(Farm& farm) {
    const auto inputs = counting(8);
    std::vector<double> numbers = counting_from(0);
    const double* const before = numbers.data();
    const auto table = farm.share(std::move(numbers));
    if (table->data() != before) throw std::logic_error("the table was copied");
    print(farm.map<look_at_vector>(inputs, table));
    print(farm.map<look_at_span>(inputs, table));
    print(farm.map<look_at_second>(inputs, farm.share(Tables{"a", *table, 1, counting_from(1)})));
    print(farm.map<look_at_vector>(inputs, counting_from(2)));
    print({farm.submit<look_at_vector>(0, table).get()});
}

long count_of_vector(int /*input*/, const std::vector<long>& numbers) {
    return std::ssize(numbers);
}

long count_of_set(int /*input*/, const std::set<long>& numbers) {
    return std::ssize(numbers);
}

// The two have equal bytes.
void two_types(Farm& farm) {
    std::vector<long> numbers(200'000);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::cout << farm.map<count_of_vector>({0}, numbers)[0] << ' '
              << farm.map<count_of_set>({0}, std::set(numbers.begin(), numbers.end()))[0] << '\n';
}

void replaced_tables(Farm& farm) {
    for (int round = 0; round < 8; ++round)
        print(farm.map<look_at_vector>({1, 2}, farm.share(counting_from(round))));
}

// Streams.

long triple(long number) {
    if (number < 0) throw std::runtime_error("a negative number");
    return 3 * number;
}

std::string spell(long number) {
    return std::string(static_cast<std::size_t>(number % 5), 'x');
}

// The first `count` numbers, of which the one that a file names has changed.
void stream(Farm& farm) {
    long changed = -1;
    std::ifstream("changed") >> changed;
    const auto change = [changed](long number) { return number == changed ? 0 : number; };
    const auto inputs = counting(number_given(), change);
    long count = 0;
    long sum = 0;
    const auto main_thread = std::this_thread::get_id();
    farm.for_each<triple>(inputs, [&](long input, long result) {
        if (result != 3 * input || std::this_thread::get_id() != main_thread) std::abort();
        ++count;
        sum += result;
    });
    std::cout << count << ' ' << sum << '\n';
}

// It goes on until the test says so, however fast the machine.
void stream_until_stopped(Farm& farm) {
    const auto goes_on = [](long number) {
        return number % 100'000 != 0 || !std::filesystem::exists("stop");
    };
    long count = 0;
    long sum = 0;
    farm.for_each<triple>(counting_while(goes_on), [&](long, long result) {
        ++count;
        sum += result;
    });
    std::cout << count << ' ' << sum << '\n';
}

struct NumbersIn {
    std::istream* file;

    std::istream_iterator<long> begin() const { return *file; }
    static std::istream_iterator<long> end() { return {}; }
};

void texts(Farm& farm) {
    std::ifstream file("numbers");
    std::size_t letters = 0;
    farm.for_each<spell>(NumbersIn{&file}, [&](long input, const std::string& text) {
        if (text != spell(input)) std::abort();
        letters += text.size();
    });
    std::cout << letters << '\n';
}

void stream_with_failures(Farm& farm) {
    const auto spoil = [](long number) { return number % 40'000 == 7 ? -number : number; };
    long count = 0;
    print_error(
        [&] { farm.for_each<triple>(counting(120'000L, spoil), [&](long, long) { ++count; }); });
    std::cout << count << '\n';
}

void refuse_bad(const std::string& text) {
    if (text[0] == 'b') throw std::runtime_error("it is bad");
}

// Over several blocks, which large inputs make short, nothing arrives but failures.
void failing_stretch(Farm& farm) {
    const auto text_of = [](long number) {
        return std::string(number < 65'536 ? 1 : 50'000, number < 66'000 ? 'a' : 'b');
    };
    long count = 0;
    print_error([&] {
        farm.for_each<refuse_bad>(counting(68'500L, text_of), [&](const std::string&) { ++count; });
    });
    std::cout << count << '\n';
}

bool has_two_threads(long /*number*/) {
    const char* const threads = std::getenv("OMP_NUM_THREADS");
    return threads != nullptr && std::string_view(threads) == "2";
}

void stream_with_options(Farm& farm) {
    long count = 0;
    farm.with({.cpus = 2}).for_each<has_two_threads>(counting(100'000L), [&](long, bool has) {
        count += has ? 1 : 0;
    });
    std::cout << count << '\n';
}

void wait_if_first(long number) {
    log_line("started", number);
    if (number == 0) until_file("go");
}

// Only the consumer lets the first task end, and it ends the range.
void endless(Farm& farm) {
    long count = 0;
    const auto wants_more = [&](long) { return count < 500; };
    farm.for_each<wait_if_first>(counting_while(wants_more), [&](long) {
        if (++count == 300) log_line("go", 0);
    });
    std::cout << count << '\n';
}

void consumer_throws(Farm& farm) {
    print_error([&] {
        farm.for_each<wait_if_first>(counting(), [&](long input) {
            if (input == 50) throw std::runtime_error("enough");
        });
    });
    print_error([&] {
        farm.for_each<triple>(counting(), [&](long input, long) {
            if (input > 200'000) throw std::runtime_error("enough again");
        });
    });
    long sum = 0;
    farm.for_each<triple>({1, 2}, [&](long, long result) { sum += farm.map<triple>({result})[0]; });
    std::cout << sum << '\n';
}

std::string large_text(long number) {
    log_line("started", number);
    return std::string(9U << 20U, 'x');
}

// How far the tasks get ahead of a consumer that dawdles.
void slow_consumer(Farm& farm) {
    long consumed = 0;
    long most_ahead = 0;
    farm.for_each<large_text>(counting(10L), [&](long, const std::string&) {
        std::this_thread::sleep_for(100ms);
        std::ifstream started("started");
        const long count = std::count(std::istreambuf_iterator<char>(started), {}, '\n');
        most_ahead = std::max(most_ahead, count - consumed++);
    });
    std::cout << consumed << ' ' << most_ahead << '\n';
}

// Graphs.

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

// Seeds.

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

int main(int argc, char** argv) {
    const std::map<std::string, void (*)(Farm&)> programs{
        {"callables", callables},
        {"shared", shared},
        {"replaced_tables", replaced_tables},
        {"stream", stream},
        {"stream_until_stopped", stream_until_stopped},
        {"texts", texts},
        {"stream_with_failures", stream_with_failures},
        {"endless", endless},
        {"consumer_throws", consumer_throws},
        {"slow_consumer", slow_consumer},
        {"graph", graph},
        {"broken_graph", broken_graph},
        {"folders", folders},
        {"changing_parent", changing_parent},
        {"cancel", cancel},
        {"window", window},
        {"two_types", two_types},
        {"failing_stretch", failing_stretch},
        {"stream_with_options", stream_with_options},
        {"fan_out", fan_out},
        {"text_and_length", text_and_length},
        {"replicas", replicas},
        {"late_seed", late_seed},
        {"seeds", seeds}};
    words.assign(argv + 2, argv + argc);
    Farm farm(argc, argv, {.workers = 2, .out = "run"});
    programs.at(argv[1])(farm);
}
