// A channel to each peer. The master has up to three links: to MPI's ranks, over TCP, and to a near
// node.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <set>

#include "base/seconds.hpp"
#include "wire/channel.hpp"
#include "wire/link.hpp"

namespace gruppetto {

// Peers with lower numbers are ranks.
constexpr int first_tcp_peer = 1 << 24;
// In all but its link, it counts as a peer that talks TCP.
constexpr int near_peer = std::numeric_limits<int>::max();

class Wire {
public:
    using Handler = std::function<void(int peer, const Message& message)>;

    explicit Wire(std::unique_ptr<Link> link, ProvideSpace provide_space = {})
        : links_{std::move(link)}, provide_space_(std::move(provide_space)) {}

    // For the peers from `first_tcp_peer` on.
    void add_tcp_link(std::unique_ptr<Link> link) { links_[1] = std::move(link); }
    void add_near_link(std::unique_ptr<Link> link) { links_[2] = std::move(link); }
    // `notice` gets each frame that is no data. A peer whose frame or message cannot be decoded is
    // dropped, and `notice` gets that as `left`. Without one, the DecodeError is passed on.
    void tell_changes_to(std::function<void(const Frame&)> notice) { notice_ = std::move(notice); }
    // Until then, a peer that talks TCP can send no large message.
    void trust(int peer) { channels_[peer].limit_messages(SIZE_MAX); }
    // Forgets the peer, after a last flush.
    void drop(int peer);
    // Null where no peer is a rank.
    Link* first_link() const { return links_[0].get(); }

    // Goes out with the next flush, so that messages share frames.
    void send(int peer, Lane lane, Bytes message, Payload payload = {});
    void flush();
    // Hands over what has arrived, then flushes. True if a large message has moved on.
    bool exchange(const Handler& handle);

    void copy_borrowed(int peer);
    std::size_t backlog(int peer) { return channels_[peer].backlog(); }
    // Makes peers wait with ordered messages, so that a slow disk cannot fill this rank's memory.
    void hold(bool held);

private:
    Link* link_to(int peer) const {
        return links_[peer < first_tcp_peer ? 0 : peer < near_peer ? 1 : 2].get();
    }
    std::optional<Frame> receive();
    void accept(const Frame& frame, const Handler& handle);
    void forget(int peer);
    bool may_go_on(int peer, const Channel& channel);
    void review_transfers();

    std::array<std::unique_ptr<Link>, 3> links_;  // in the order of their peers
    std::size_t turn_ = 0;
    std::function<void(const Frame&)> notice_;
    std::set<int> dropped_;
    ProvideSpace provide_space_;
    std::map<int, Channel> channels_;
    std::set<int> touched_;
    // Large messages take turns, so that a thousand peers cannot each send a gigabyte at once.
    struct Transfer {
        std::size_t size = 0;
        Seconds moved_at = 0;
    };
    std::map<int, Transfer> transfers_;
    std::deque<int> awaiting_turn_;
    bool held_ = false;
    bool transferring_ = false;
};

}  // namespace gruppetto
