// All of the C++ interface of version 0.1.0. Kernels note their calls in the file `log`, and while
// the file `hold` exists, `climb` stays at its checkpoint of step 3.
#include <boost/serialization/string.hpp>
#include <chrono>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <map>
#include <thread>

struct Point {
    char axis;  // with padding after it
    double value;
};

struct Label {
    std::string text;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive& text;
    }
};

int set_by_init = 0;

void note(const std::string& line) {
    std::ofstream("log", std::ios::app) << line + '\n';
}

void nap() {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

long square(int number) {
    note("square");
    return long{number} * number;
}

namespace physics {
double scale(const Point& point, const std::vector<double>& factors, const std::string& unit,
             gruppetto::Task& task) {
    note("scale");
    task.phase(1, 2);
    task.tick();
    task.tick(2);
    return point.value * factors.at(point.axis - 'x') * (unit == "km" ? 1000 : 1);
}
}  // namespace physics

using Mixture = std::tuple<std::optional<int>, std::variant<int, std::string>,
                           std::map<std::string, std::filesystem::path>>;

static Label describe(const Mixture& mixture) {
    note("describe");
    const auto& [number, word, paths] = mixture;
    return {std::to_string(*number) + std::get<std::string>(word) + paths.at("p").string()};
}

void check_init(int expected) {
    note("check_init");
    if (set_by_init != expected) throw std::runtime_error("no such mesh");
}

int wait_for_cancel(int number, gruppetto::Task& task) {
    while (!task.cancelled()) nap();
    return number;
}

std::string climb(int steps, gruppetto::Task& task) {
    int step = task.restore<int>().value_or(0);
    while (step < steps) {
        note("step " + std::to_string(++step));
        task.progress(step, steps);
        if (step == 1) std::ofstream(task.output_dir() / "first") << "kept\n";
        while (step == 3 && std::filesystem::exists("hold")) {
            task.checkpoint(step);
            nap();
        }
    }
    return std::to_string(task.id()) + ' ' + std::to_string(task.seed()) + ' ' +
           std::to_string(task.worker());
}

gruppetto::Options every_option() {
    gruppetto::Options options;
    options.workers = 1;
    options.cpus_per_task = 0;
    options.gpus_per_task = 0;
    options.out = std::filesystem::path("run");
    options.overwrite = options.resume = options.force_resume = false;
    options.policy = "adaptive";
    options.idempotent = false;
    options.retries = 0;
    options.fail_fast = false;
    options.timeout = 600.0;
    options.walltime = 3600.0;
    options.requeue = false;
    options.workdir = std::filesystem::path(".");
    options.keep_order = true;
    options.joblog = std::filesystem::path();
    options.progress_regex = "step (\\d+)";
    options.serial = false;
    options.journal_limit = std::size_t{1} << 20U;
    options.exclude = std::vector<std::string>{};
    options.lost_after = 30.0;
    options.idle_watts = 50.0;
    options.peak_watts = 150.0;
    options.inject = std::vector<std::string>{};
    options.init = [] { set_by_init = 7; };
    return options;
}

void use_maps(gruppetto::Farm& farm) {
    for (const long result : farm.map<square>({2, 3})) std::cout << result << '\n';
    const std::vector<Point> points{{'x', 1.5}, {'y', 4}};
    const auto sized = gruppetto::with_sizes(points, &Point::value);
    for (const double result : farm.map<physics::scale>(sized, std::vector{2.0, 3.0}, "km"))
        std::cout << result << '\n';
    std::cout << farm.map<describe>({Mixture{1, "b", {{"p", "/c"}}}})[0].text << '\n';
    constexpr auto halve = [](int number) { return number / 2; };
    std::cout << farm.map<halve>(std::views::iota(10, 11))[0] << '\n';

    const gruppetto::Result<long> good = farm.try_map<square>({4})[0];
    std::cout << good.has_value() << bool(good) << good.value() << *good << *good.operator->()
              << '\n';
    const gruppetto::Result<void> bad = farm.try_map<check_init>({7, 8})[1];
    std::cout << bad.has_value() << ' ' << bad.error().task() << '\n';
    try {
        farm.map<check_init>({9});
    } catch (const gruppetto::TaskError& error) {
        std::cout << (error.cause().find("no such mesh") != std::string::npos) << '\n';
    }
}

void use_futures(gruppetto::Farm& farm) {
    const gruppetto::Future<long> future = farm.submit<square>(5);
    gruppetto::AsCompleted<long> pending;
    pending.add(future);
    std::cout << pending.size() << '\n';
    while (const std::optional<gruppetto::Future<long>> done = pending.next())
        std::cout << done->ready() << ' ' << done->id() << ' ' << done->get() << '\n';
}

int main(int argc, char** argv) {
    gruppetto::Farm farm(argc, argv, every_option());
    use_maps(farm);
    use_futures(farm);
    std::cout << farm.map<climb>({5})[0] << '\n';
    std::cout << farm.submit<wait_for_cancel>(0).cancel() << '\n';
    return argc > 1 ? std::stoi(argv[1]) : 0;
}
