// MPI programs with farms inside, for test_mpi_programs.py. The first argument picks one. Each rank
// writes what it has seen to the file rank-N.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <fstream>
#include <gruppetto/mpi.hpp>
#include <iterator>
#include <numeric>
#include <sstream>
#include <thread>

namespace {

using gruppetto::Farm;
using gruppetto::Options;
using gruppetto::Runners;
using gruppetto::Task;
namespace fs = std::filesystem;

int world_rank = 0;
int inits = 0;
int init_had_own_floats = 0;
bool is_serial = false;
volatile std::sig_atomic_t signals_caught = 0;

void note(const auto&... parts) {
    std::ofstream file("rank-" + std::to_string(world_rank), std::ios::app);
    (file << ... << parts) << '\n';
}

void nap() {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void await_file(const std::string& name) {
    while (!fs::exists(name)) nap();
}

long square(long number) {
    int mpi_started = 0;
    MPI_Initialized(&mpi_started);
    if ((mpi_started != 0) != is_serial || inits < 1)
        throw std::runtime_error("this is the wrong process");
    if (number < 0) throw std::runtime_error("negative");
    return number * number;
}

long sum_of_squares(Farm& farm, long last) {
    std::vector<long> numbers(static_cast<std::size_t>(last));
    std::iota(numbers.begin(), numbers.end(), 1);
    const std::vector<long> squares = farm.map<square>(numbers);
    return std::reduce(squares.begin(), squares.end());
}

// Says that it has begun, and ends once `gate` exists.
int pass_gate(int number, const std::string& gate) {
    if (number < 0) throw std::runtime_error("negative");
    std::ofstream("begun", std::ios::app) << number << '\n';
    await_file(gate);
    return number;
}

int count_steps(int steps, bool checkpoints, Task& task) {
    for (int step = task.restore<int>().value_or(0) + 1; step <= steps; ++step) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        task.progress(step, steps);
        if (checkpoints) task.checkpoint(step);
    }
    return task.worker();
}

void note_end_of(const std::function<void()>& call) try {
    call();
    note("returned");
} catch (const gruppetto::TaskError& error) {
    note("TaskError ", error.task(), ": ", error.cause());
} catch (const gruppetto::RunStopped& error) {
    note("RunStopped: ", error.what());
} catch (const std::invalid_argument& error) {
    note("invalid_argument: ", error.what());
} catch (const std::logic_error& error) {
    note("logic_error: ", error.what());
} catch (const std::runtime_error& error) {
    note("runtime_error: ", error.what());
}

void note_phase(Runners& runners, const Options& options, const std::function<void(Farm&)>& phase) {
    note_end_of([&] { gruppetto::run_on(MPI_COMM_WORLD, runners, options, phase); });
}

// What a phase must leave as it was.
std::string state_of_process() {
    const auto entries = [](const char* folder) {
        return std::distance(fs::directory_iterator(folder), {});
    };
    std::ostringstream state;
    std::ifstream status("/proc/thread-self/status");
    for (std::string line; std::getline(status, line);) {
        // The last 8 digits are the program's signals; the others include those of the C library.
        for (const char* field : {"SigBlk", "SigIgn", "SigCgt"})
            state << (line.starts_with(field) ? line.substr(line.size() - 8) + ' ' : "");
        if (line.starts_with("Cpus_allowed:")) state << line << ' ';
    }
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    state << entries("/proc/self/fd") << " descriptors, subreaper " << is_subreaper
          << ", fatal errors " << (handler == MPI_ERRORS_ARE_FATAL) << ", in "
          << fs::current_path();
    MPI_Errhandler_free(&handler);
    return state.str();
}

// Each rank has messages on their way to the next, and a receive that any message would match.
void repeat(Runners& runners, int size) {
    constexpr int tags = 4;
    const int next = (world_rank + 1) % size;
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    std::array<MPI_Request, tags + 1> requests{};
    int any = -1;
    MPI_Irecv(&any, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, other, &requests[tags]);
    for (std::size_t tag = 0; tag < tags; ++tag)
        MPI_Isend(&world_rank, 1, MPI_INT, next, static_cast<int>(tag), MPI_COMM_WORLD,
                  &requests.at(tag));

    note(state_of_process());
    for (long last = 1; last <= 6; ++last) {
        const MPI_Comm comm = last % 2 == 0 ? other : MPI_COMM_WORLD;
        long sum = 0;
        gruppetto::run_on(comm, runners, {}, [&](Farm& farm) { sum = sum_of_squares(farm, last); });
        MPI_Bcast(&sum, 1, MPI_LONG, 0, comm);
        note(sum);
    }
    note(state_of_process());

    int matched = 0;
    MPI_Test(&requests[tags], &matched, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&world_rank, 1, MPI_INT, next, 7, other);
    std::ostringstream received;
    for (int count = 0, value = 0; count < tags; ++count) {
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        received << ' ' << value << '/' << status.MPI_TAG;
    }
    MPI_Waitall(tags + 1, requests.data(), MPI_STATUSES_IGNORE);
    note("matched early ", matched, ", then ", any, received.str());
    MPI_Comm_free(&other);

    std::ofstream("idle", std::ios::app) << getpid() << '\n';
    await_file("leave");
}

// The two masters meet inside their phases, so these do run at once.
void split(Runners& runners) {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &half);
    gruppetto::run_on(half, runners, {}, [&](Farm& farm) {
        long sum = sum_of_squares(farm, 10 + world_rank);
        MPI_Sendrecv_replace(&sum, 1, MPI_LONG, 1 - world_rank, 0, 1 - world_rank, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        note("the other half has ", sum);
    });
    MPI_Comm_free(&half);
    gruppetto::run_on(MPI_COMM_SELF, runners, {},
                      [&](Farm& farm) { note("alone ", sum_of_squares(farm, world_rank)); });
}

void errors(Runners& runners) {
    const auto squares = [](Farm& farm) { sum_of_squares(farm, 3); };
    note_phase(runners, {.policy = "nonsense"}, squares);
    note_phase(runners, {.init = [] {}}, squares);
    note_phase(runners, {.inject = {"slow:9:2"}}, squares);
    note_phase(runners, {.out = "run"}, [](Farm& farm) { farm.map<square>({1, -2, 3}); });
    note_phase(runners, {.out = "run"}, squares);
    note_phase(runners, {}, [](Farm& farm) {
        farm.submit<pass_gate>(1, std::string("never"));
        throw std::out_of_range("of my own");
    });
    note_end_of([&] { gruppetto::run_on(MPI_COMM_NULL, runners, {}, squares); });
    note_end_of([] { const Runners late; });
    note_phase(runners, {}, squares);
}

// The phase catches the stop, and the ranks must learn of it all the same.
void stop(Runners& runners, const std::string& cause) {
    const std::string gate = "gate";
    std::vector<gruppetto::Future<long>> squares;
    std::vector<gruppetto::Future<int>> gated;
    note_phase(runners, {}, [&](Farm& farm) {
        if (cause != "workers") squares.push_back(farm.submit<square>(3));
        for (const auto& square : squares) square.get();
        gated.push_back(farm.submit<pass_gate>(1, gate));
        note_end_of([&] { farm.map<pass_gate>({cause == "failure" ? -1 : 2, 3}, gate); });
        note_end_of([&] { gated[0].get(); });
        note_end_of([&] { sum_of_squares(farm, 2); });
        for (const auto& square : squares) note(square.get());
    });
    unsetenv("GRUPPETTO_OPTIONS");
    note_phase(runners, {}, [&](Farm& farm) {
        gruppetto::AsCompleted<long> pending;
        pending.add(farm.submit<square>(4));
        for (const auto& square : squares) pending.add(square);
        long sum = 0;
        while (const auto done = pending.next()) sum += done->get();
        note(sum, ", ready ", gated[0].ready(), ", cancelled ", gated[0].cancel());
        note_end_of([&] { gated[0].get(); });
    });
}

// The caller's thread makes no call of the farm or of MPI while the tasks run.
void aside(Runners& runners) {
    std::signal(SIGUSR1, [](int) { signals_caught = 1; });
    const pid_t child = fork();
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (child == 0) pause();
    note_phase(runners, {}, [](Farm& farm) {
        std::thread mapper([&] {
            farm.map<pass_gate>({0, 1, 2, 3, 4, 5, 6, 7}, std::string("gate"));
        });
        mapper.join();
    });
    note("caught ", signals_caught, ", child alive ", waitpid(child, nullptr, WNOHANG) == 0);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
}

void steps(Runners& runners, bool checkpoints) {
    note_phase(runners, {}, [&](Farm& farm) {
        for (const int worker : farm.map<count_steps>(std::vector(6, 40), checkpoints))
            note(worker);
    });
}

constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

int has_own_floats() {
    return static_cast<int>(fegetexcept() == traps && std::fetestexcept(traps) == 0 &&
                            std::fegetround() == FE_UPWARD);
}

void init_runner() {
    ++inits;
    init_had_own_floats = has_own_floats();
}

int look_at_floats(int steps, Task& task) {
    count_steps(steps, true, task);
    return init_had_own_floats * has_own_floats();
}

// A range of three, and its own iterator. It counts the steps that had the program's environment.
struct WatchedZeros {
    using value_type = int;
    using difference_type = std::ptrdiff_t;

    int* with_own_floats;
    int left = 3;

    WatchedZeros begin() const { return *this; }
    static std::default_sentinel_t end() { return {}; }
    bool operator==(std::default_sentinel_t /*end*/) const { return left == 0; }
    int operator*() const { return 0; }
    WatchedZeros& operator++() {
        *with_own_floats += has_own_floats();
        --left;
        return *this;
    }
    void operator++(int) { ++*this; }
};

void note_floats(Farm& farm) {
    const std::vector<int> mapped = farm.map<look_at_floats>({1, 8});
    note("map ", mapped[0] + mapped[1]);
    auto future = farm.submit<look_at_floats>(2);
    future.wait_for(std::chrono::milliseconds(1));
    farm.submit<look_at_floats>(100).cancel();
    note("future ", future.get());
    int in_range = 0;
    int in_kernel = 0;
    int in_consumer = 0;
    farm.for_each<look_at_floats>(WatchedZeros{&in_range}, [&](int, int result) {
        in_kernel += result;
        in_consumer += has_own_floats();
    });
    note("stream ", in_range, ' ', in_kernel, ' ', in_consumer);
}

}  // namespace

int main(int argc, char** argv) {
    const std::string mode = argv[1];
    if (mode.starts_with("traps")) {
        feenableexcept(traps);
        std::fesetround(FE_UPWARD);
    }
    if (mode == "traps-in-farm") {
        Farm farm(argc, argv, {.init = init_runner});
        note_floats(farm);
        note("own ", has_own_floats());
        return 0;
    }
    if (mode == "collective") {
        const Farm farm(argc, argv);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        std::ofstream("begun") << "1\n";
        return MPI_Wait(&request, MPI_STATUS_IGNORE);
    }

    is_serial = std::string_view(argv[argc - 1]) == "--serial";
    Runners runners(init_runner);
    MPI_Init(&argc, &argv);
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (mode == "repeat") repeat(runners, size);
    if (mode == "split") split(runners);
    if (mode == "errors") errors(runners);
    if (mode == "stop") stop(runners, argv[2]);
    if (mode == "aside") aside(runners);
    if (mode == "steps") steps(runners, argc > 2);
    if (mode == "traps") {
        gruppetto::run_on(MPI_COMM_WORLD, runners, {}, note_floats);
        note("own ", has_own_floats());
    }
    if (mode == "twice") {
        note_phase(runners, {}, [](Farm& farm) { note(sum_of_squares(farm, 100)); });
        note_phase(runners, {}, [](Farm& farm) {
            note(sum_of_squares(farm, 3));
            if (!fs::exists("mended")) farm.map<square>({-1, -1});
        });
    }
    MPI_Finalize();
}
