// Messages of any size to and from one peer, as bounded frames under credits. No I/O.
//
// The bounds keep a dead or stopped peer from harming Open MPI for the others: unfinished sends
// fill a pool that all peers share, and sends queued behind a dead socket abort the sender.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "base/bytes.hpp"

namespace gruppetto {

// Each lane keeps its order. `urgent` overtakes, so a large input cannot delay a heartbeat.
enum class Lane : std::uint8_t { ordered, urgent };

// A message's last bytes, which are sent from where they lie. `owner` keeps them there; without
// one they are borrowed, and the sender has to keep them there.
struct Payload {
    std::string_view bytes;
    std::shared_ptr<const void> owner;
};

// Memory for one large message, which its receiver provides so that it need not copy the message.
class MessageSpace {
public:
    virtual ~MessageSpace() = default;
    virtual char* data() const = 0;  // it may move between calls
};
using ProvideSpace = std::function<std::shared_ptr<MessageSpace>(std::size_t size)>;

struct Message {
    std::size_t size = 0;
    Bytes bytes{};  // unless it has a space
    std::shared_ptr<MessageSpace> space{};

    std::string_view view() const { return {space ? space->data() : bytes.data(), size}; }
};

class Channel {
public:
    static constexpr std::size_t largest_frame = 60'000;
    static constexpr std::size_t bytes_in_flight = 2 * largest_frame;

    static constexpr std::size_t frames_in_flight = 8;  // per lane

    // Leaves only the bound on frames, for a link that keeps its peers apart.
    void widen() {
        for (LaneState& lane : lanes_) lane.window = frames_in_flight * largest_frame;
    }
    void send(Lane lane, Bytes message, Payload payload = {});
    // What should go out now. With `hold`, the peer gets no credit for further ordered frames.
    std::optional<Bytes> next_frame(bool hold);
    // After this, no unsent message refers to borrowed bytes.
    void copy_borrowed();
    // Bytes that wait for credit.
    std::size_t backlog() const { return lanes_[0].backlog; }

    // A larger message is refused before any memory is set aside for it.
    void limit_messages(std::size_t largest) { largest_message_ = largest; }
    // Throws DecodeError.
    void accept(std::string_view frame, const ProvideSpace& provide_space = {});
    std::optional<Message> next_message();
    // The whole size of the ordered message that has begun to arrive; 0 if there is none.
    std::size_t arriving() const { return lanes_[0].partial.size + lanes_[0].missing; }

private:
    struct LaneState {
        std::deque<std::pair<Bytes, Payload>> outgoing;
        std::size_t front_sent = 0;
        std::size_t backlog = 0;
        std::deque<std::size_t> unconfirmed;  // sizes of frames
        std::size_t unconfirmed_bytes = 0;
        std::size_t window = bytes_in_flight;

        Message partial;
        std::uint32_t missing = 0;  // of the partial message's bytes
        std::uint8_t owed_frames = 0;
        std::size_t owed_bytes = 0;

        bool can_send() const;
        bool should_confirm() const;
        void fill(Bytes& frame);
        void append(std::string_view piece, std::uint32_t to_come,
                    const ProvideSpace& provide_space);
    };

    std::array<LaneState, 2> lanes_;
    std::deque<Message> arrived_;
    std::size_t largest_message_ = SIZE_MAX;
};

}  // namespace gruppetto
