#include "wire/mpi/mpi_world.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include <set>
#include "base/awake_clock.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "wire/channel.hpp"

#ifdef GRUPPETTO_PLAIN_MPI
#include "wire/mpi/plain_mpi.hpp"
namespace mpi = gruppetto::plain_mpi;
#else
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
namespace mpi = boost::mpi;
#endif
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>
#endif

namespace gruppetto::mpi_world {
namespace {

constexpr int frame_tag = 1;

// Its destructor finalises, which can hang, so only finalize() may delete it.
mpi::environment* environment = nullptr;

// The file of this rank's shared memory, once that has been unlinked. Not a string, as it is
// used while statics are destroyed.
std::array<char, PATH_MAX> own_segment{};

// Ends the process unless it is destroyed in time. A pause of the job does not count.
class Watchdog {
public:
    Watchdog(Seconds limit, int code, std::string complaint)
        : thread_([this, limit, code, complaint = std::move(complaint)] {
              std::unique_lock lock(mutex_);
              const std::chrono::duration<double> step(AwakeClock::longest_step);
              for (AwakeClock clock; clock.now() < limit;) {
                  if (ended_.wait_for(lock, step, [this] { return done_; })) return;
              }
              if (!complaint.empty()) say(complaint);
              _exit(code);
          }) {}
    ~Watchdog() {
        {
            const std::lock_guard lock(mutex_);
            done_ = true;
        }
        ended_.notify_one();
        thread_.join();
    }

private:
    std::mutex mutex_;
    std::condition_variable ended_;
    bool done_ = false;
    std::thread thread_;
};

// Open MPI 5 and UCX tell of a dead rank by failing calls. The core learns of it from the silence,
// as with any other MPI, so such a call just yields nothing.
template <class Call>
bool goes_through(Call call) {
    try {
        call();
        return true;
    } catch (const mpi::exception&) {
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
        // Or every probe for any source would fail from now on.
        MPIX_Comm_failure_ack(MPI_COMM_WORLD);
#endif
        return false;
    }
}

// Plain byte buffers only: Boost.MPI's serialising irecv blocks inside test().
class MpiLink : public Link {
public:
    void send(Frame frame) override {
        static_assert(Channel::largest_frame < std::numeric_limits<int>::max());
        if (dead_.contains(frame.peer)) return;
        Transfer& transfer = sends_.emplace_back(Transfer{std::move(frame.bytes), {}, frame.peer});
        transfer.failed = !goes_through([&] {
            transfer.request = world_.isend(frame.peer, frame_tag, transfer.bytes.data(),
                                            static_cast<int>(transfer.bytes.size()));
        });
        if (has_ended(transfer)) sends_.pop_back();
        // Over TCP, three sends to a newly dead peer with no progress between them never return.
        probe(frame_tag + 1);
    }

    std::optional<Frame> receive() override {
        // A probe looks before it makes progress, so it takes two to see what has just arrived.
        for (int misses = 0; misses < 2;) {
            const auto status = probe(frame_tag);
            if (!status) {
                ++misses;
                continue;
            }
            // The sender may die before a large frame is through, so even this cannot block.
            const int size = status->count<char>().value_or(0);
            std::deque<Transfer>& from_peer = receives_[status->source()];
            Transfer& transfer =
                from_peer.emplace_back(Transfer{Bytes(static_cast<std::size_t>(size), '\0'), {}});
            transfer.failed = !goes_through([&] {
                transfer.request =
                    world_.irecv(status->source(), frame_tag, transfer.bytes.data(), size);
            });
            if (transfer.failed) ++misses;
            if (auto frame = take_arrived(receives_.find(status->source()))) return frame;
        }
        // A send to a dead rank may never end, and then its buffer stays for good.
        sends_.remove_if([this](Transfer& transfer) { return has_ended(transfer); });
        for (auto peer = receives_.begin(); peer != receives_.end(); ++peer) {
            if (auto frame = take_arrived(peer)) return frame;
        }
        return std::nullopt;
    }

private:
    enum class State { pending, done, failed };

    struct Transfer {
        Bytes bytes;
        mpi::request request;
        int peer = 0;  // of a send
        bool failed = false;

        State look() {
            bool done = false;
            failed = failed || !goes_through([&] { done = request.test().has_value(); });
            if (failed) return State::failed;
            return done ? State::done : State::pending;
        }
    };
    using Receives = std::map<int, std::deque<Transfer>>;

    // Frames after a failed one would mean nothing to their peer.
    bool has_ended(Transfer& send) {
        const State state = send.look();
        if (state == State::failed) dead_.insert(send.peer);
        return state != State::pending;
    }

    std::optional<mpi::status> probe(int tag) {
        std::optional<mpi::status> found;
        goes_through([&] {
            if (const auto status = world_.iprobe(mpi::any_source, tag)) found = *status;
        });
        return found;
    }

    // A failed frame stays in front, because those behind it mean nothing without it.
    std::optional<Frame> take_arrived(Receives::iterator peer) {
        if (peer->second.front().look() != State::done) return std::nullopt;
        Frame frame{peer->first, std::move(peer->second.front().bytes)};
        peer->second.pop_front();
        if (peer->second.empty()) receives_.erase(peer);
        return frame;
    }

    mpi::communicator world_;
    std::list<Transfer> sends_;
    Receives receives_;
    std::set<int> dead_;
};

}  // namespace

std::string library_version() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    std::string version(split(split(text.data(), '\n')[0], ',')[0]);
    std::replace(version.begin(), version.end(), '\t', ' ');
    return version;
}

Stack stack() {
    const std::string version = library_version();
    if (version.starts_with("MPICH")) return Stack::mpich;
    constexpr std::string_view open_mpi = "Open MPI v";
    if (!version.starts_with(open_mpi)) return Stack::other;
    return std::atoi(&version[open_mpi.size()]) < 5 ? Stack::open_mpi_4 : Stack::open_mpi_5;
}

bool already_started() {
    return mpi::environment::initialized();
}

void prefer_safe_settings() {
    const bool renamed = stack() == Stack::open_mpi_5;
    const auto shared_memory = [&](const char* name, const char* value) {
        const std::string prefix = renamed ? "OMPI_MCA_btl_sm_" : "OMPI_MCA_btl_vader_";
        setenv((prefix + name).c_str(), value, 0);
    };
    // A sender without a fast box of its own freezes the receiver if it is stopped in mid-write.
    shared_memory("fbox_max", "256");
    // Unfinished sends to stopped ranks come out of this pool.
    shared_memory("free_list_max", "4096");
    // Containers forbid reading another process's memory, and frames are too small to gain by it.
    if (renamed) {
        setenv("OMPI_MCA_smsc", "^cma", 0);
    } else {
        shared_memory("single_copy_mechanism", "none");
    }
    // Otherwise it imitates such reads, with a round trip for each fragment.
    shared_memory("flags", "send,inplace");
    // Ranks sleep between polls; yielding inside each poll as well only makes them late.
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
    // So that all ranks have opened each other's shared memory when MPI_Init returns.
    setenv("OMPI_MCA_async_mpi_init", "0", 1);
    // A rank needs none of hwloc's plugins, which bring in X11, OpenCL and libxml2 as it starts.
    setenv("HWLOC_PLUGINS_PATH", "", 0);
}

std::vector<std::string> unlink_shared_memory_of(pid_t rank) {
    std::vector<std::string> paths;
    const std::string maps = try_read_file("/proc/" + std::to_string(rank) + "/maps").value_or("");
    for (std::string_view line : split(maps, '\n')) {
        const std::string_view name = line.substr(line.rfind('/') + 1);
        if (!name.starts_with("vader_segment.") && !name.starts_with("sm_segment.")) continue;
        // Another rank may have been quicker.
        if (constexpr std::string_view mark = " (deleted)"; line.ends_with(mark))
            line.remove_suffix(mark.size());
        unlink(paths.emplace_back(line.substr(line.find('/'))).c_str());
    }
    return paths;
}

void unlink_own_shared_memory() {
    const char* const local_rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    for (const std::string& path : unlink_shared_memory_of(getpid())) {
        if (local_rank != nullptr && path.ends_with(std::string(".") + local_rank))
            path.copy(own_segment.data(), own_segment.size() - 1);
    }
}

Place start() {
    const Watchdog watchdog(300, exit_code::internal,
                            "MPI did not start within five minutes; a rank may have died");
    environment = new mpi::environment(mpi::threading::serialized, false);
    const mpi::communicator world;
    return {world.rank(), world.size(),
            mpi::environment::thread_level() >= mpi::threading::serialized};
}

std::unique_ptr<Link> make_link() {
    return std::make_unique<MpiLink>();
}

void finalize(int code) {
    const Watchdog watchdog(3 + mpi::communicator().size() / 20.0, code, "");
    // MPI_Finalize unlinks the file. If that fails it complains to mpirun, which takes 40 ms.
    if (own_segment[0] != '\0')
        Fd(open(own_segment.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    delete std::exchange(environment, nullptr);
}

void abort(int code) {
    mpi::environment::abort(code);
    _exit(code);
}

}  // namespace gruppetto::mpi_world
