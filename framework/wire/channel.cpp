// A frame is: its lane, the number of frames confirmed on each lane, then pieces of messages, each
// behind the number of its message's bytes that follow it, and its length.
#include "wire/channel.hpp"

#include <algorithm>
#include <gruppetto/detail/job.hpp>
#include <utility>

namespace gruppetto {
namespace {

constexpr std::size_t piece_overhead = 2 * sizeof(std::uint32_t);

}  // namespace

bool Channel::LaneState::can_send() const {
    return !outgoing.empty() && unconfirmed.size() < frames_in_flight &&
           unconfirmed_bytes + largest_frame <= window;
}

bool Channel::LaneState::should_confirm() const {
    return owed_frames >= frames_in_flight / 2 || owed_bytes >= largest_frame / 2;
}

void Channel::LaneState::fill(Bytes& frame) {
    while (!outgoing.empty() && frame.size() + piece_overhead < largest_frame) {
        const auto& [head, payload] = outgoing.front();
        const std::string_view rest = front_sent < head.size()
                                          ? std::string_view(head).substr(front_sent)
                                          : payload.bytes.substr(front_sent - head.size());
        const std::string_view piece =
            rest.substr(0, largest_frame - frame.size() - piece_overhead);
        front_sent += piece.size();
        const std::size_t to_come = head.size() + payload.bytes.size() - front_sent;
        Encoder{frame}(static_cast<std::uint32_t>(to_come), piece);
        backlog -= piece.size();
        if (to_come > 0) continue;
        front_sent = 0;
        outgoing.pop_front();
    }
    unconfirmed.push_back(frame.size());
    unconfirmed_bytes += frame.size();
}

void Channel::LaneState::append(std::string_view piece, std::uint32_t to_come,
                                const ProvideSpace& provide_space) {
    const std::size_t size = partial.size + piece.size() + to_come;
    if (partial.size > 0 && piece.size() + to_come != missing)
        throw DecodeError("the pieces of a message do not add up");
    if (partial.size == 0 && size > largest_frame && provide_space)
        partial.space = provide_space(size);
    if (partial.space) {
        piece.copy(partial.space->data() + partial.size, piece.size());
    } else {
        if (piece.size() > largest_frame / 2) detail::reserve_at_once(partial.bytes, size);
        partial.bytes.append(piece);
    }
    partial.size += piece.size();
    missing = to_come;
}

void Channel::send(Lane lane, Bytes message, Payload payload) {
    LaneState& state = lanes_[static_cast<std::size_t>(lane)];
    state.backlog += message.size() + payload.bytes.size();
    state.outgoing.emplace_back(std::move(message), std::move(payload));
}

void Channel::copy_borrowed() {
    for (auto& [head, payload] : lanes_[0].outgoing) {
        if (!payload.owner) head.append(std::exchange(payload.bytes, {}));
    }
}

std::optional<Bytes> Channel::next_frame(bool hold) {
    auto& [ordered, urgent] = lanes_;
    const std::uint8_t lane = urgent.can_send() ? 1 : 0;
    const bool has_data = lanes_[lane].can_send();
    if (!has_data && !urgent.should_confirm() && (hold || !ordered.should_confirm())) {
        return std::nullopt;
    }
    const auto confirm = [](LaneState& state) {
        state.owed_bytes = 0;
        return std::exchange(state.owed_frames, 0);
    };
    Bytes frame;
    Encoder{frame}(lane, hold ? std::uint8_t{0} : confirm(ordered), confirm(urgent));
    if (has_data) lanes_[lane].fill(frame);
    return frame;
}

void Channel::accept(std::string_view frame, const ProvideSpace& provide_space) {
    Decoder decoder(frame);
    std::uint8_t lane = 0;
    std::array<std::uint8_t, 2> confirmed{};
    decoder(lane, confirmed[0], confirmed[1]);
    if (lane >= lanes_.size()) throw DecodeError("a frame names no lane");
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
        LaneState& state = lanes_[index];
        if (confirmed[index] > state.unconfirmed.size()) {
            throw DecodeError("a frame confirms more than was sent");
        }
        for (; confirmed[index] > 0; --confirmed[index]) {
            state.unconfirmed_bytes -= state.unconfirmed.front();
            state.unconfirmed.pop_front();
        }
    }
    if (decoder.left() == 0) return;

    LaneState& state = lanes_[lane];
    ++state.owed_frames;
    state.owed_bytes += frame.size();
    while (decoder.left() > 0) {
        std::uint32_t to_come = 0;
        std::string_view piece;
        decoder(to_come, piece);
        if (state.partial.size + piece.size() + to_come > largest_message_)
            throw DecodeError("a message is too large");
        state.append(piece, to_come, provide_space);
        if (to_come == 0) arrived_.push_back(std::exchange(state.partial, {}));
    }
}

std::optional<Message> Channel::next_message() {
    if (arrived_.empty()) return std::nullopt;
    Message message = std::move(arrived_.front());
    arrived_.pop_front();
    return message;
}

}  // namespace gruppetto
