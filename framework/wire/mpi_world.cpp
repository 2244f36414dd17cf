#include "wire/mpi_world.hpp"

#include <unistd.h>

#include <array>
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "wire/channel.hpp"

namespace gruppetto::mpi_world {
namespace {

namespace mpi = boost::mpi;

constexpr int frame_tag = 1;

// Its destructor finalises, which can hang, so only finalize() may delete it.
mpi::environment* environment = nullptr;

// Ends the process unless it is destroyed in time.
class Watchdog {
public:
    Watchdog(Seconds limit, int code, std::string complaint)
        : thread_([this, limit, code, complaint = std::move(complaint)] {
              std::unique_lock lock(mutex_);
              if (ended_.wait_for(lock, std::chrono::duration<double>(limit),
                                  [this] { return done_; })) {
                  return;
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

// Plain byte buffers only: Boost.MPI's serialising irecv blocks inside test().
class MpiLink : public Link {
public:
    void send(Frame frame) override {
        static_assert(Channel::largest_frame < std::numeric_limits<int>::max());
        Transfer& transfer = sends_.emplace_back(Transfer{std::move(frame.bytes), {}});
        transfer.request = world_.isend(frame.peer, frame_tag, transfer.bytes.data(),
                                        static_cast<int>(transfer.bytes.size()));
        if (transfer.request.test()) sends_.pop_back();
        // Over TCP, three sends to a newly dead peer with no progress between them never return.
        world_.iprobe(mpi::any_source, frame_tag + 1);
    }

    std::optional<Frame> receive() override {
        // A probe looks before it makes progress, so it takes two to see what has just arrived.
        for (int misses = 0; misses < 2;) {
            const auto status = world_.iprobe(mpi::any_source, frame_tag);
            if (!status) {
                ++misses;
                continue;
            }
            // The sender may die before a large frame is through, so even this cannot block.
            const int size = status->count<char>().value_or(0);
            std::deque<Transfer>& from_peer = receives_[status->source()];
            Transfer& transfer =
                from_peer.emplace_back(Transfer{Bytes(static_cast<std::size_t>(size), '\0'), {}});
            transfer.request =
                world_.irecv(status->source(), frame_tag, transfer.bytes.data(), size);
            if (auto frame = take_arrived(receives_.find(status->source()))) return frame;
        }
        // A send to a dead rank never ends, and its buffer stays for good.
        sends_.remove_if([](Transfer& transfer) { return transfer.request.test().has_value(); });
        for (auto peer = receives_.begin(); peer != receives_.end(); ++peer) {
            if (auto frame = take_arrived(peer)) return frame;
        }
        return std::nullopt;
    }

private:
    struct Transfer {
        Bytes bytes;
        mpi::request request;
    };
    using Receives = std::map<int, std::deque<Transfer>>;

    std::optional<Frame> take_arrived(Receives::iterator peer) {
        if (!peer->second.front().request.test()) return std::nullopt;
        Frame frame{peer->first, std::move(peer->second.front().bytes)};
        peer->second.pop_front();
        if (peer->second.empty()) receives_.erase(peer);
        return frame;
    }

    mpi::communicator world_;
    std::list<Transfer> sends_;
    Receives receives_;
};

}  // namespace

std::string library_version() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    return std::string(split(split(text.data(), '\n')[0], ',')[0]);
}

bool already_started() {
    return mpi::environment::initialized();
}

void prefer_safe_settings() {
    // A sender without a fast box of its own freezes the receiver if it is stopped in mid-write.
    setenv("OMPI_MCA_btl_vader_fbox_max", "256", 0);
    // Unfinished sends to stopped ranks come out of this pool.
    setenv("OMPI_MCA_btl_vader_free_list_max", "4096", 0);
    // Containers forbid reading another process's memory, and frames are too small to gain by it.
    setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
    // Otherwise it imitates such reads, with a round trip for each fragment.
    setenv("OMPI_MCA_btl_vader_flags", "send,inplace", 0);
    // Ranks sleep between polls; yielding inside each poll as well only makes them late.
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
}

Place start() {
    const Watchdog watchdog(300, exit_code::internal,
                            "MPI did not start within five minutes; a rank may have died");
    environment = new mpi::environment(mpi::threading::serialized, false);
    const mpi::communicator world;
    return {world.rank(), world.size()};
}

std::unique_ptr<Link> make_link() {
    return std::make_unique<MpiLink>();
}

void finalize(int code) {
    const Watchdog watchdog(3 + mpi::communicator().size() / 20.0, code, "");
    delete std::exchange(environment, nullptr);
}

void abort(int code) {
    mpi::environment::abort(code);
    _exit(code);
}

}  // namespace gruppetto::mpi_world
