#include "wire/near_link.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <deque>

#include "wire/wire.hpp"

namespace gruppetto {
namespace {

// For one writer and one reader. Each frame is behind its length.
class Ring {
public:
    bool try_to_write(std::string_view frame) {
        const auto length = static_cast<std::uint32_t>(frame.size());
        std::uint64_t end = written_.load(std::memory_order_relaxed);
        if (end + sizeof length + length > read_.load(std::memory_order_acquire) + capacity)
            return false;
        copy_in(end, encode(length));
        copy_in(end, frame);
        written_.store(end, std::memory_order_release);
        return true;
    }

    std::optional<Bytes> read() {
        std::uint64_t start = read_.load(std::memory_order_relaxed);
        if (start == written_.load(std::memory_order_acquire)) return std::nullopt;
        const auto length = decode<std::uint32_t>(copy_out(start, sizeof(std::uint32_t)));
        Bytes frame = copy_out(start, std::min<std::size_t>(length, Channel::largest_frame));
        read_.store(start, std::memory_order_release);
        return frame;
    }

private:
    // All that a lane may have in flight, and little enough to stay in the cache.
    static constexpr std::size_t capacity = 512U << 10U;

    void copy_in(std::uint64_t& place, std::string_view bytes) {
        const std::size_t offset = std::exchange(place, place + bytes.size()) % capacity;
        const std::size_t first = bytes.copy(&bytes_.at(offset), capacity - offset);
        bytes.copy(bytes_.data(), capacity, first);
    }

    Bytes copy_out(std::uint64_t& place, std::size_t size) const {
        const std::string_view all(bytes_.data(), capacity);
        Bytes bytes;
        bytes.reserve(size);
        bytes += all.substr(std::exchange(place, place + size) % capacity, size);
        return bytes.append(all.substr(0, size - bytes.size()));
    }

    alignas(64) std::atomic<std::uint64_t> written_;
    alignas(64) std::atomic<std::uint64_t> read_;
    alignas(64) std::array<char, capacity> bytes_;
};

// New memory is all zeros, which is two empty rings.
struct NearMemory {
    Ring to_agent;
    Ring to_master;
    std::atomic<bool> is_dropped;
};

class NearLink : public Link {
public:
    NearLink(const Fd& memory, bool is_masters)
        : memory_(map(memory)),
          out_(is_masters ? memory_.to_agent : memory_.to_master),
          in_(is_masters ? memory_.to_master : memory_.to_agent),
          peer_(is_masters ? near_peer : 0),
          awaits_start_(!is_masters),
          awaits_drop_(!is_masters) {}
    NearLink(const NearLink&) = delete;
    NearLink& operator=(const NearLink&) = delete;
    ~NearLink() override { munmap(&memory_, sizeof memory_); }

    void send(Frame frame) override {
        unsent_.push_back(std::move(frame.bytes));
        write_unsent();
    }

    std::optional<Frame> receive() override {
        if (std::exchange(awaits_start_, false)) return Frame{peer_, {}, Frame::Kind::joined};
        write_unsent();
        const bool is_dropped = memory_.is_dropped;  // first, so that no last frame is missed
        if (auto bytes = in_.read()) return Frame{peer_, std::move(*bytes)};
        if (is_dropped && std::exchange(awaits_drop_, false))
            return Frame{peer_, "the master has dropped this node", Frame::Kind::left};
        return std::nullopt;
    }

    void drop(int /*peer*/) override { memory_.is_dropped = true; }
    bool keeps_peers_apart() const override { return true; }
    void close() override { awaits_drop_ = false; }

private:
    static NearMemory& map(const Fd& memory) {
        void* const pages =
            mmap(nullptr, sizeof(NearMemory), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
        if (pages == MAP_FAILED) throw_errno("cannot map the link to this host's node");
        return *static_cast<NearMemory*>(pages);
    }

    void write_unsent() {
        while (!unsent_.empty() && out_.try_to_write(unsent_.front())) unsent_.pop_front();
    }

    NearMemory& memory_;
    Ring& out_;
    Ring& in_;
    int peer_;
    bool awaits_start_;
    bool awaits_drop_;
    std::deque<Bytes> unsent_;  // the channel's credits keep these few
};

}  // namespace

Fd make_near_link_memory() {
    const std::string failure = "cannot make the link to this host's node";
    Fd memory = owned(memfd_create("gruppetto", MFD_CLOEXEC), failure);
    if (ftruncate(memory.get(), sizeof(NearMemory)) != 0) throw_errno(failure);
    return memory;
}

std::unique_ptr<Link> make_masters_near_link(const Fd& memory) {
    return std::make_unique<NearLink>(memory, true);
}

std::unique_ptr<Link> make_agents_near_link(const Fd& memory) {
    return std::make_unique<NearLink>(memory, false);
}

}  // namespace gruppetto
