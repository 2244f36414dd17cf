// What kernels are given, and what they leave when they end badly. The first argument picks a mode.
#include <dlfcn.h>
#include <omp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <thread>

namespace {

namespace fs = std::filesystem;
using gruppetto::Farm;
using gruppetto::Task;
using Words = std::vector<std::string>;

std::string variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "-";
}

void append(const fs::path& file, const std::string& line) {
    std::ofstream(file, std::ios::app) << line << '\n';
}

void await_file(const fs::path& file) {
    while (!fs::exists(file)) usleep(5000);
}

// Threads and CPUs.

int blas_threads() {
    void* const count = dlsym(RTLD_DEFAULT, variable("BLAS_COUNT").c_str());
    return count != nullptr ? reinterpret_cast<int (*)()>(count)() : 0;
}

// As seen by a thread of OpenMP's pool, which may be older than the task.
std::string cpus_of_last_thread() {
    std::string cpus;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        cpu_set_t set;
        sched_getaffinity(0, sizeof set, &set);
        for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu)
            cpus += CPU_ISSET(cpu, &set) ? (cpus.empty() ? "" : ",") + std::to_string(cpu) : "";
    }
    return cpus;
}

std::string gpus_at_init;

std::string look(int /*unused*/) {
    std::ostringstream seen;
    seen << "openmp=" << omp_get_max_threads() << " blas=" << blas_threads()
         << " variable=" << variable("MKL_NUM_THREADS") << " cpus=" << cpus_of_last_thread()
         << " gpus=" << variable("CUDA_VISIBLE_DEVICES") << " gpus_at_init=" << gpus_at_init
         << " runner=" << getpid();
    return seen.str();
}

// It ends only once so many run at once.
std::string meet(int number, int all) {
    append("here" + std::to_string(number), "");
    for (int other = 1; other <= all; ++other) await_file("here" + std::to_string(other));
    return look(0);
}

// "CPUS,GPUS,MEM,PRIORITY"
gruppetto::TaskOptions options_in(const std::string& text) {
    std::istringstream fields(text);
    const auto next = [&] {
        std::string field;
        return std::getline(fields, field, ',') ? std::stod(field) : 0;
    };
    return {.cpus = static_cast<int>(next()),
            .gpus = next(),
            .mem = static_cast<std::uint64_t>(static_cast<std::int64_t>(next())),
            .priority = static_cast<int>(next())};
}

void look_in_turn(Farm& farm, const Words& options) {
    int call = 0;
    for (const std::string& each : options) {
        try {
            std::cout << farm.with(options_in(each)).map<look>({++call})[0] << '\n';
        } catch (const std::invalid_argument& error) {
            std::cout << error.what() << '\n';
        }
    }
}

void look_at_once(Farm& farm, const Words& options) {
    std::vector<gruppetto::Future<std::string>> futures;
    const auto all = static_cast<int>(options.size());
    int number = 0;
    futures.reserve(options.size());
    for (const std::string& each : options)
        futures.push_back(farm.with(options_in(each)).submit<meet>(++number, all));
    for (auto& future : futures) std::cout << future.get() << '\n';
}

// Memory, priorities and batches.

int hold_memory(int megabytes) {
    if (megabytes == 0) return 0;
    const std::string held(static_cast<std::size_t>(megabytes) << 20U, 'x');
    append("held", held.substr(held.size() - 1));
    await_file("go");
    return megabytes;
}

void limit_memory(Farm& farm, const Words& /*unused*/) {
    for (const auto& result : farm.with({.mem = 100U << 20U}).try_map<hold_memory>({0, 0, 200, 0}))
        std::cout << (result ? "ok" : result.error().cause()) << '\n';
    append("go", "");
    std::cout << farm.map<hold_memory>({200})[0] << '\n';
}

int log_name(const std::string& name) {
    append("log", name);
    await_file("go");
    return 0;
}

void prioritise(Farm& farm, const Words& words) {
    const int cpus = std::stoi(words.at(0));
    const auto with_priority = [&](int priority) {
        return farm.with({.cpus = cpus, .priority = priority});
    };
    farm.submit<log_name>(std::string("first"));
    await_file("log");
    with_priority(-1).submit<log_name>(std::string("low"));
    farm.submit<log_name>(std::string("plain"));
    with_priority(5).submit<log_name>(std::string("high"));
    with_priority(5).submit<log_name>(std::string("high-too"));
    append("go", "");
}

long twice(long number) {
    return 2 * number;
}

void map_tiny_tasks(Farm& farm, const Words& /*unused*/) {
    std::vector<long> inputs(100'000);
    std::iota(inputs.begin(), inputs.end(), 1);
    const auto show = [](const std::vector<long>& results) {
        std::cout << std::accumulate(results.begin(), results.end(), 0L) << '\n';
    };
    auto wide = farm.with({.cpus = 2}).submit<log_name>(std::string("wide"));
    show(farm.map<twice>(inputs));
    append("go", "");
    wide.get();
    show(farm.with({.cpus = 2}).map<twice>(inputs));
    long sum = 0;
    farm.with({.cpus = 3}).for_each<twice>(inputs, [&](long, long result) { sum += result; });
    show({sum});
    show(farm.map<twice>(inputs));
}

// Crashes.

volatile int zero = 0;
char* guarded_page = nullptr;
void (*volatile no_function)() = nullptr;

[[gnu::noinline]] int descend(int depth) {
    std::array<volatile int, 100> frame{depth};
    return depth < zero ? 0 : descend(depth + 1) + frame[0];
}

[[gnu::noinline]] void go_wrong(const std::string& how) {
    auto* const nowhere = static_cast<volatile int*>(mmap(
        nullptr, 1, how == "bus" ? PROT_WRITE : PROT_NONE, MAP_SHARED, memfd_create("", 0), 0));
    if (how == "segv" || how == "bus") *nowhere = 1;  // the faulty line
    if (how == "abort") std::abort();
    if (how == "fpe") std::raise(SIGFPE);
    if (how == "ill") std::raise(SIGILL);
    if (how == "overflow") {
        const rlimit small_stack{1U << 20U, 1U << 20U};
        setrlimit(RLIMIT_STACK, &small_stack);
        zero = descend(0);
    }
    if (how == "null") no_function();
    if (how == "guarded") *guarded_page = 1;
    if (how == "heap") {
        // The allocator notices this while it holds its lock.
        std::thread([] {}).join();
        void* volatile block = std::malloc(5000);
        void* volatile next = std::malloc(5000);
        std::free(block);
        std::free(block);
        std::free(next);
    }
    if (how == "stack") {
        auto* volatile frame = static_cast<char*>(__builtin_frame_address(0));
        std::memset(frame, 0x55, 256);
        std::abort();
    }
    zero = 0;  // so that none of the above is a tail call
}

[[gnu::noinline]] int crash(const std::string& how) {
    if (how == "thread") std::thread(go_wrong, "segv").join();
    go_wrong(how);
    return zero;
}

void crash_in_turn(Farm& farm, const Words& ways) {
    for (const auto& result : farm.try_map<crash>(ways))
        std::cout << (result ? "ok" : result.error().cause()) << '\n';
}

// It recovers from a write to the guarded page, and from no other fault.
void handle_faults() {
    guarded_page =
        static_cast<char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* fault, void*) {
        if (fault->si_addr != guarded_page) _exit(42);
        mprotect(guarded_page, 1, PROT_WRITE);
    };
    sigaction(SIGSEGV, &action, nullptr);
}

// Files.

void write_step(const fs::path& folder, const std::string& step, const std::string& extra) {
    append(folder / "trace", step);
    if (step == "1" || extra == "rewrite")
        std::ofstream(folder / "latest") << "part" << step << std::string(std::stoul(step), '.');
    if (step == "1" || extra == "relink") {
        fs::remove(folder / "link");
        fs::create_directory_symlink("part" + step, folder / "link");
    }
    fs::create_directories(folder / ("part" + step));
    append(folder / ("part" + step) / "trace", step);
    if (step == "2" && (extra == "rename" || extra == "rotate")) {
        fs::rename(folder / "log", folder / "log.old");
        if (extra == "rotate") append(folder / "log", "a longer line than before");
    }
    if (step == "1") append(folder / "log", "early");
}

// It is saved after step 1. Its first attempt then does step 2, and waits to be ended.
int write_files(const std::string& extra, Task& task) {
    const fs::path folder = task.output_dir();
    FILE* const buffered = std::fopen((folder / "buffered").c_str(), "a");
    const bool continues = task.restore<int>().has_value();
    if (!continues) {
        write_step(folder, "1", extra);
        std::fputs("1\n", buffered);
        for (; !fs::exists("saved"); usleep(5000)) task.checkpoint(1);
    }
    write_step(folder, "2", continues ? "-" : extra);
    std::fputs("2\n", buffered);
    std::fclose(buffered);
    if (continues) return 0;
    append("ahead", std::to_string(task.worker()));
    await_file("never");
    return 1;
}

}  // namespace

int main(int argc, char** argv) {
    // A BLAS reads its variables when it is loaded, or first used.
    if (variable("BLAS") != "-" && dlopen(std::getenv("BLAS"), RTLD_NOW | RTLD_GLOBAL) == nullptr)
        return 3;
    blas_threads();
    if (variable("HANDLER") == "before") handle_faults();
    Farm farm(argc, argv, {.init = [] {
                  gpus_at_init = variable("CUDA_VISIBLE_DEVICES");
                  if (variable("HANDLER") == "init") handle_faults();
                  if (variable("INIT") == "pool") cpus_of_last_thread();
                  if (variable("INIT") == "slow") sleep(1);
                  if (variable("INIT") == "crash") go_wrong("segv");
                  append("inits", gpus_at_init);
              }});
    const std::map<std::string, void (*)(Farm&, const Words&)> modes{
        {"in-turn", look_in_turn},
        {"at-once", look_at_once},
        {"memory", limit_memory},
        {"priorities", prioritise},
        {"tiny", map_tiny_tasks},
        {"crash", crash_in_turn},
        {"files", [](Farm& own, const Words& words) { own.map<write_files>(words); }}};
    modes.at(argv[1])(farm, {argv + 2, argv + argc});
}
