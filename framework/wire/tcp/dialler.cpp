#include <future>
#include <thread>

#include "wire/tcp/connection.hpp"
#include "wire/tcp/tcp.hpp"

namespace gruppetto::tcp {
namespace {

// After a cut, TCP may wait as long again before it tries the old connection. A new one is quicker.
constexpr Seconds silence_to_search = 1.5;
constexpr Seconds between_calls = 1;

class Dialler : public Link {
public:
    Dialler(std::uint64_t build, FindMaster find) : build_(build), find_(std::move(find)) {}

    void send(Frame frame) override {
        if (awaits_reset_) return;
        stream_.send(std::move(frame.bytes));
        if (connection_) std::shared_ptr(connection_)->push();
    }

    std::optional<Frame> receive() override {
        network_.poll();
        if (network_.arrived.empty() && !has_given_up_) keep_in_touch(steady_now());
        std::optional<Frame> frame = network_.take_arrived();
        if (frame && frame->kind == Frame::Kind::joined) awaits_reset_ = false;
        return frame;
    }

    bool keeps_peers_apart() const override { return true; }

    // What is sent after this still goes out, but no master is looked for.
    void close() override { has_given_up_ = true; }

private:
    void keep_in_touch(Seconds now) {
        if (connection_ && connection_->is_open() &&
            now - connection_->last_heard() < silence_to_search) {
            searching_since_ = never;
            search_ = {};
            return;
        }
        searching_since_ = std::min(searching_since_, now);
        if (!search_.valid() && now >= next_search_) search(now);
        if (search_.valid() &&
            search_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            take_answer();
        if (now >= next_call_ && !endpoint_.routes.empty()) call(now);
    }

    // Ever more rarely, as each search asks the file server.
    void search(Seconds now) {
        const Seconds searching_for = now - searching_since_;
        next_search_ = now + std::clamp(searching_for / 16, 0.02, 1.0);
        std::packaged_task question([find = find_, searching_for] { return find(searching_for); });
        search_ = question.get_future();
        std::thread(std::move(question)).detach();
    }

    void take_answer() {
        try {
            const std::optional<Endpoint> found = search_.get();
            if (!found || encode(*found) == encode(endpoint_)) return;
            if (found->key != endpoint_.key) hang_up_calls();
            endpoint_ = *found;
            network_.key = endpoint_.key;
            next_call_ = 0;
        } catch (const std::runtime_error& error) {
            give_up(Frame::Kind::left, error.what());
        }
    }

    void call(Seconds now) {
        next_call_ = now + between_calls;
        std::erase_if(calls_, [&](const auto& call) {
            if (now > call->opened_at() + patience_for_greeting) call->close();
            return !call->is_open();
        });
        for (const Route& route : endpoint_.routes) {
            const auto& call =
                calls_.emplace_back(std::make_shared<Connection>(network_, Socket(network_.io)));
            call->dial({asio::ip::make_address(route.address), route.port},
                       [this, winner = std::weak_ptr(call)] { greet(winner.lock()); });
        }
    }

    void hang_up_calls() {
        for (const auto& call : std::exchange(calls_, {})) call->close();
    }

    // The first route on which the master has proved itself is the one.
    void greet(const std::shared_ptr<Connection>& winner) {
        std::erase(calls_, winner);
        hang_up_calls();
        if (connection_) connection_->close();
        connection_ = winner;
        if (std::exchange(masters_key_, endpoint_.key) != endpoint_.key) {
            stream_ = {};
            awaits_reset_ = true;
            token_ = decode<std::uint64_t>(random_bytes(sizeof token_)) | 1U;
            network_.arrived.push_back({0, {}, Frame::Kind::joined});
        }
        winner->greet({build_, token_, stream_.received()});
        winner->await_greeting([this](const Greeting& answer) { answered(answer); });
    }

    void answered(const Greeting& answer) {
        if (answer.build != build_)
            return give_up(Frame::Kind::refused, "the master runs another build of the program");
        if (answer.token != token_)
            return give_up(Frame::Kind::left, "the master has dropped this node");
        try {
            stream_.resume(answer.received);
            connection_->carry(0, stream_);
        } catch (const DecodeError& fault) {
            give_up(Frame::Kind::left, fault.what());
        }
    }

    void give_up(Frame::Kind kind, std::string why) {
        has_given_up_ = true;
        endpoint_ = {};
        network_.arrived.push_back({0, std::move(why), kind});
    }

    Network network_{Network::Side::agent};
    std::uint64_t build_;
    FindMaster find_;
    std::future<std::optional<Endpoint>> search_;
    Endpoint endpoint_;
    std::vector<std::shared_ptr<Connection>> calls_;

    Bytes masters_key_;  // of the master to whom the stream leads
    std::uint64_t token_ = 0;
    FrameStream stream_;
    std::shared_ptr<Connection> connection_;

    Seconds searching_since_ = never;
    Seconds next_search_ = 0;
    Seconds next_call_ = 0;
    bool awaits_reset_ =
        false;  // the caller has yet to hear of a new master, and still talks to the last
    bool has_given_up_ = false;
};

}  // namespace

std::unique_ptr<Link> make_dialler(std::uint64_t build, FindMaster find) {
    return std::make_unique<Dialler>(build, std::move(find));
}

}  // namespace gruppetto::tcp
