// Linked programs for the tests, one for each first argument. They print what the tests check.
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <numeric>
#include <random>
#include <thread>

using gruppetto::Farm;
using gruppetto::Task;
using Words = std::vector<std::string>;

int call_other_twin(Farm& farm, int number);

static int twin(int number) {
    return 2 * number;
}

namespace {

const long drawn_at_start = std::random_device{}();
int set_before_farm = 0;
int set_after_farm = 0;
int inits_run = 0;

void note(const std::string& file, long number) {
    std::ofstream(file, std::ios::app) << std::to_string(number) + '\n';
}

void nap(int milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

std::vector<int> from_one(int count) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 1);
    return numbers;
}

template <class T>
void print(const std::vector<gruppetto::Result<T>>& results) {
    for (const auto& result : results) {
        if (result) {
            std::cout << *result << '\n';
        } else {
            std::cout << result.error().what() << '\n';
        }
    }
}

long square(int number) {
    return long{number} * number;
}

void squares(Farm& farm, const Words& words) {
    const std::vector<int> inputs = from_one(std::stoi(words[0]));
    const std::vector<long> results = farm.map<square>(inputs);
    std::size_t right = 0;
    for (const long result : results) right += result == square(inputs[right]) ? 1 : 0;
    std::cout << right << " in order\n";
}

struct Molecule {
    std::string name;
    std::map<std::string, std::vector<double>> bonds;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive& name& bonds;
    }
};

Molecule stretch(Molecule molecule, double factor, const std::string& suffix) {
    molecule.name += suffix;
    for (auto& [bond, lengths] : molecule.bonds) {
        for (double& length : lengths) length *= factor;
    }
    return molecule;
}

using Mixture =
    std::tuple<std::optional<std::string>, std::set<int>, std::variant<int, std::string>,
               std::vector<bool>, std::filesystem::path>;

Mixture echo(const Mixture& mixture) {
    return mixture;
}

void types(Farm& farm, const Words& /*words*/) {
    const std::vector<Molecule> water{{"water", {{"OH", {1, 1.5}}}}};
    for (const double factor : {2.0, 2.0, 4.0}) {
        Molecule result = farm.map<stretch>(water, factor, "!")[0];
        std::cout << result.name << ' ' << result.bonds["OH"].at(1) << '\n';
    }
    const std::vector<Mixture> mixtures{
        {}, {std::string("a\0b", 3), {3, 1}, "text", {true, false}, "a b/c"}};
    std::cout << (farm.map<echo>(mixtures) == mixtures ? "equal" : "different") << '\n';
    std::cout << farm.map<square>(std::vector<int>()).size() << '\n';
    std::cout << farm.map<twin>({5})[0] << ' ' << call_other_twin(farm, 5) << '\n';
}

long sum_in_place(const std::vector<int>& numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), 0L);
}

long sum_of_own(std::vector<int> numbers) {
    numbers.push_back(0);
    return sum_in_place(numbers);
}

// The n-th array holds that many times the number n.
void arrays(Farm& farm, const Words& lengths) {
    std::vector<std::vector<int>> inputs;
    for (const std::string& length : lengths)
        inputs.emplace_back(std::stoul(length), static_cast<int>(inputs.size()) + 1);
    for (const long sum : farm.map<sum_in_place>(inputs)) std::cout << sum << ' ';
    for (const long sum : farm.map<sum_of_own>(inputs)) std::cout << sum << ' ';
}

long add(int number, long shared) {
    return number + shared;
}

void loop(Farm& farm, const Words& words) {
    long total = 0;
    for (int round = std::stoi(words[0]); round > 0; --round)
        total = farm.map<add>({1, 2}, total)[1];
    std::cout << total << '\n';
}

std::string look_around(int /*number*/) {
    int mpi = 0;
    MPI_Initialized(&mpi);
    return "before " + std::to_string(set_before_farm) + " after " +
           std::to_string(set_after_farm) + " inits " + std::to_string(inits_run) + " mpi " +
           std::to_string(mpi);
}

void globals(Farm& farm, const Words& /*words*/) {
    print(farm.try_map<look_around>(from_one(6)));
}

void note_drawn(int /*number*/) {
    note("log", drawn_at_start);
    while (!std::filesystem::exists("go")) nap(20);
}

void drawn(Farm& farm, const Words& words) {
    farm.map<note_drawn>(from_one(std::stoi(words[0])));
}

std::string placement(int /*number*/) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    const char* threads = std::getenv("OMP_NUM_THREADS");
    return std::to_string(CPU_COUNT(&cpus)) + ' ' + (threads != nullptr ? threads : "unset");
}

void bound(Farm& farm, const Words& /*words*/) {
    print(farm.try_map<placement>({1}));
}

// Task 2 fails in its first attempt.
std::uint64_t leave_traces(int number, Task& task) {
    std::printf("out %d\n", number);
    std::ofstream(task.output_dir() / "id") << task.id();
    if (number == 2 && !std::filesystem::exists("first-seed")) {
        note("first-seed", static_cast<long>(task.seed()));
        throw std::runtime_error("not yet");
    }
    return task.seed();
}

void traces(Farm& farm, const Words& /*words*/) {
    print(farm.try_map<leave_traces>(from_one(3)));
}

int misbehave(int number, int culprit, const std::string& how) {
    if (number != culprit) return number;
    note("tries", number);
    if (how == "exit") std::exit(1);
    if (how == "exit0") std::exit(0);
    if (how == "segv") std::raise(SIGSEGV);
    while (how == "hang") nap(10);
    throw std::runtime_error("no good");
}

void fail(Farm& farm, const Words& words) {
    const int count = std::stoi(words[1]);
    print(farm.try_map<misbehave>(from_one(count), count * 3 / 10, words[0]));
}

void uncaught(Farm& farm, const Words& words) {
    farm.map<misbehave>(from_one(10), 3, words[0]);
}

// The first attempt of task 1 runs until it is told that it has lost.
int heed_cancel(int number, Task& task) {
    const bool first = number == 1 && !std::filesystem::exists("started");
    if (number == 1) note("started", 1);
    task.tick();
    while (first && !task.cancelled()) nap(5);
    if (first) note("noticed", 1);
    return first ? -1 : number;
}

void cancel(Farm& farm, const Words& /*words*/) {
    print(farm.try_map<heed_cancel>(from_one(6)));
}

struct Padded {
    char letter;
    long number;
};

// Numbers from 100 on wait for the file `go`.
long logged_square(const Padded& input) {
    note("log", input.number);
    while (input.number >= 100 && !std::filesystem::exists("go")) nap(5);
    return input.number * input.number;
}

void logged(Farm& farm, const Words& words) {
    std::vector<Padded> inputs(words.size());
    std::memset(inputs.data(), getpid(), inputs.size() * sizeof(Padded));
    for (std::size_t index = 0; index < words.size(); ++index) {
        inputs[index].letter = 'x';
        inputs[index].number = std::stol(words[index]);
    }
    print(farm.try_map<logged_square>(inputs));
}

std::size_t held_size(long number, const std::string& table) {
    note("log", number);
    while (!std::filesystem::exists("go")) nap(5);
    return table.size();
}

void shared_table(Farm& farm, const Words& words) {
    const std::vector<long> inputs(std::stoul(words[0]));
    print(farm.try_map<held_size>(inputs, std::string(std::stoul(words[1]), 'x')));
}

std::string reverse(const std::string& text, Task& task) {
    note("log", task.worker());
    return {text.rbegin(), text.rend()};
}

void bulky(Farm& farm, const Words& words) {
    Words inputs(std::stoul(words[0]));
    for (std::string& text : inputs) {
        for (auto number = &text - inputs.data(); text.size() < std::stoul(words[1]);
             number += 7919)
            text += std::to_string(number);
    }
    const Words results = farm.map<reverse>(inputs);
    std::size_t right = 0;
    for (const std::string& text : results)
        right += std::equal(text.rbegin(), text.rend(), inputs[right].begin(), inputs[right].end())
                     ? 1
                     : 0;
    std::cout << right << " whole\n";
}

constexpr std::size_t over_2gb = (std::size_t{1} << 31U) + 1;

std::string inflate(const std::string& text) {
    return text == "huge" ? std::string(over_2gb, 'x') : text;
}

void huge(Farm& farm, const Words& /*words*/) {
    Words inputs{"first", "huge", "", "last"};
    inputs[2].resize(over_2gb);
    print(farm.try_map<inflate>(inputs));
}

int use_threads(int count) {
    std::vector<std::jthread> threads(static_cast<std::size_t>(count));
    for (std::jthread& thread : threads)
        thread = std::jthread([] {
            while (!std::filesystem::exists("go")) nap(20);
        });
    return count;
}

void threads(Farm& farm, const Words& /*words*/) {
    print(farm.try_map<use_threads>({8}));
}

int in_phases(int steps, Task& task) {
    note("log", steps);
    for (const int phase : {1, 2}) {
        task.phase(static_cast<std::uint16_t>(phase), 2);
        for (int step = 1; step <= steps * phase * phase; ++step) {
            nap(50);
            task.progress(step, steps * phase * phase);
        }
    }
    return steps;
}

void sized(Farm& farm, const Words& words) {
    std::vector<int> inputs;
    for (const std::string& word : words) inputs.push_back(std::stoi(word));
    print(farm.try_map<in_phases>(gruppetto::with_sizes(inputs, [](int steps) { return steps; })));
}

// Counts slowly, and leaves each step in its output, its folder and the file `log`.
long count_up(int steps, bool with_folder, Task& task) {
    auto [step, sum] = task.restore<std::pair<int, long>>().value_or(std::pair(0, 0L));
    note("who", task.worker());
    while (step < steps) {
        nap(20);
        sum = sum * 31 % 1'000'003 + ++step;
        std::printf("%d ", step);
        note("log", step);
        if (with_folder) note(task.output_dir() / "steps", step);
        task.progress(step, steps);
        task.checkpoint(std::pair(step, sum));
    }
    return sum;
}

void counting(Farm& farm, const Words& words) {
    const std::vector inputs(std::stoul(words[0]), std::stoi(words[1]));
    const auto results = farm.try_map<count_up>(inputs, words.size() > 2);
    std::cout << '\n';
    print(results);
}

int nap_for(int milliseconds) {
    nap(milliseconds);
    return milliseconds;
}

void naps(Farm& farm, const Words& words) {
    std::vector<int> lengths;
    for (const std::string& word : words) lengths.push_back(std::stoi(word));
    print(farm.try_map<nap_for>(lengths));
}

int until_go(int number, Task& task) {
    note("who", task.worker());
    while (!std::filesystem::exists("go")) nap(20);
    return number;
}

// For a while it has no tasks.
void two_phases(Farm& farm, const Words& words) {
    while (!std::filesystem::exists("second")) nap(20);
    print(farm.try_map<until_go>(std::vector(std::stoul(words[0]), 1)));
}

// With an argument, only once it has closed the run.
void master_crashes(Farm& farm, const Words& words) {
    if (!words.empty()) farm.~Farm();
    std::raise(SIGKILL);
}

void arguments(Farm& /*farm*/, const Words& words) {
    for (const std::string& word : words) std::cout << '[' << word << "]\n";
}

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, void (*)(Farm&, const Words&)> programs{
        {"arguments", arguments},
        {"arrays", arrays},
        {"bound", bound},
        {"bulky", bulky},
        {"cancel", cancel},
        {"counting", counting},
        {"drawn", drawn},
        {"fail", fail},
        {"globals", globals},
        {"huge", huge},
        {"logged", logged},
        {"loop", loop},
        {"naps", naps},
        {"shared-table", shared_table},
        {"sized", sized},
        {"squares", squares},
        {"threads", threads},
        {"traces", traces},
        {"types", types},
        {"uncaught", uncaught},
        {"two-phases", two_phases},
        {"master-crashes", master_crashes}};
    const std::string name = argv[1];
    if (name == "after-mpi-init") MPI_Init(&argc, &argv);
    // Only the supervisor and the first process of each rank get further. Counting them would not
    // do, as the agent may start its workers before the master has come this far.
    if (name == "few-get-there") {
        std::string place = "place";
        for (const char* variable : {"PMIX_RANK", "PMI_RANK"}) {
            if (const char* rank = std::getenv(variable)) place += rank;
        }
        if (!std::filesystem::create_directory(place)) return 1;
    }
    if (std::getenv("HEADING") != nullptr) std::cout << "heading\n";
    set_before_farm = 1;
    const auto init = [] {
        if (std::getenv("INIT_FAILS") != nullptr) throw std::runtime_error("no table");
        ++inits_run;
    };
    Farm farm(argc, argv, {.workers = 2, .out = "run", .init = init});
    set_after_farm = 1;
    if (name == "return") return std::stoi(argv[2]);
    programs.at(name)(farm, Words(argv + 2, argv + argc));
}
