#include "wire/wire.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t large_message = 1U << 20U;
constexpr std::size_t bytes_arriving_at_once = 64U << 20U;
constexpr std::size_t least_transfers_at_once = 2;
constexpr std::size_t largest_hello = 64U << 20U;

}  // namespace

void Wire::send(int peer, Lane lane, Bytes message, Payload payload) {
    if (dropped_.contains(peer) || link_to(peer) == nullptr) return;
    Channel& channel = channels_[peer];
    if (link_to(peer)->keeps_peers_apart()) channel.widen();
    channel.send(lane, std::move(message), std::move(payload));
    touched_.insert(peer);
}

void Wire::flush() {
    for (const int peer : touched_) {
        Channel& channel = channels_[peer];
        const bool hold = !may_go_on(peer, channel) || held_;
        while (auto frame = channel.next_frame(hold)) {
            transferring_ = transferring_ || channel.backlog() > 0;
            link_to(peer)->send({peer, std::move(*frame)});
        }
    }
    touched_.clear();
}

bool Wire::may_go_on(int peer, const Channel& channel) {
    if (channel.arriving() < large_message || transfers_.contains(peer)) return true;
    if (std::find(awaiting_turn_.begin(), awaiting_turn_.end(), peer) == awaiting_turn_.end())
        awaiting_turn_.push_back(peer);
    return false;
}

void Wire::review_transfers() {
    constexpr Seconds patience = 2;  // its peer may be dead, and must not keep its turn
    if (awaiting_turn_.empty()) return;
    const Seconds now = steady_now();
    for (auto& [peer, transfer] : transfers_) {
        if (held_) transfer.moved_at = now;
    }
    std::erase_if(transfers_,
                  [&](const auto& each) { return now - each.second.moved_at > patience; });
    std::size_t bytes = 0;
    for (const auto& [peer, transfer] : transfers_) bytes += transfer.size;
    for (; !awaiting_turn_.empty(); awaiting_turn_.pop_front()) {
        const int peer = awaiting_turn_.front();
        const std::size_t size = channels_[peer].arriving();
        bytes += size;
        if (bytes > bytes_arriving_at_once && transfers_.size() >= least_transfers_at_once) return;
        if (size >= large_message) transfers_[peer] = {size, now};
        touched_.insert(peer);
    }
}

// The links take turns, so that a busy one cannot starve the others.
std::optional<Frame> Wire::receive() {
    for (std::size_t asked = 0; asked < links_.size(); ++asked) {
        Link* const link = links_.at(turn_ = (turn_ + 1) % links_.size()).get();
        if (auto frame = link != nullptr ? link->receive() : std::nullopt) return frame;
    }
    return std::nullopt;
}

void Wire::accept(const Frame& frame, const Handler& handle) try {
    const auto [known, is_new] = channels_.try_emplace(frame.peer);
    Channel& channel = known->second;
    if (is_new && frame.peer >= first_tcp_peer) channel.limit_messages(largest_hello);
    channel.accept(frame.bytes, provide_space_);
    touched_.insert(frame.peer);
    transferring_ = transferring_ || channel.arriving() > 0;
    if (const auto transfer = transfers_.find(frame.peer); transfer != transfers_.end()) {
        transfer->second.moved_at = steady_now();
        if (channel.arriving() != transfer->second.size) transfers_.erase(transfer);
    }
    // The handler may drop the peer, and its channel with it.
    while (!dropped_.contains(frame.peer)) {
        const auto message = channel.next_message();
        if (!message) return;
        handle(frame.peer, *message);
    }
} catch (const DecodeError& error) {
    if (!notice_) throw;
    drop(frame.peer);
    notice_({frame.peer, error.what(), Frame::Kind::left});
}

void Wire::drop(int peer) {
    flush();
    forget(peer);
    dropped_.insert(peer);
    if (Link* const link = link_to(peer)) link->drop(peer);
}

void Wire::forget(int peer) {
    channels_.erase(peer);
    touched_.erase(peer);
    transfers_.erase(peer);
    std::erase(awaiting_turn_, peer);
}

void Wire::copy_borrowed(int peer) {
    if (const auto found = channels_.find(peer); found != channels_.end())
        found->second.copy_borrowed();
}

bool Wire::exchange(const Handler& handle) {
    constexpr int most_frames = 256;  // the caller has other duties
    for (int frames = 0; frames < most_frames; ++frames) {
        const auto frame = receive();
        if (!frame) break;
        if (frame->kind != Frame::Kind::data) {
            forget(frame->peer);
            if (notice_) notice_(*frame);
        } else if (!dropped_.contains(frame->peer)) {
            accept(*frame, handle);
        }
        flush();
    }
    review_transfers();
    flush();
    return std::exchange(transferring_, false);
}

void Wire::hold(bool held) {
    if (held_ && !held) {
        for (const auto& [peer, channel] : channels_) touched_.insert(peer);
    }
    held_ = held;
}

}  // namespace gruppetto
