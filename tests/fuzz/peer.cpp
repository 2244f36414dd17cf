// The input becomes messages that peers with the key send to a real session, which has work
// for them. They decode, but need make no sense. The master may drop a peer, and must not fail.
#include <fmt/format.h>
#include <unistd.h>

#include <deque>

#include "base/file.hpp"
#include "fuzz.hpp"
#include "kernels/kernel_table.hpp"
#include "master/session.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {
namespace {

// Fills a message's fields, mostly with small values, as those are the ones that mean something.
class Filler {
public:
    explicit Filler(std::string_view input) : input_(input) {}

    WorkerId first_worker{1};  // of the peer that speaks

    bool is_empty() const { return input_.empty(); }
    std::uint8_t byte() {
        if (input_.empty()) return 0;
        const auto value = static_cast<std::uint8_t>(input_.front());
        input_.remove_prefix(1);
        return value;
    }

    template <class... Values>
    void operator()(Values&... values) {
        (fill(values), ...);
    }

private:
    template <class T>
    void fill(T& value) {
        if constexpr (std::is_floating_point_v<T>) {
            constexpr std::array odd{0.0, 0.5, 1.0, 100.0, -1.0, 1e30, never, unknown};
            value = static_cast<T>(odd.at(byte() % odd.size()));
        } else if constexpr (std::is_same_v<T, AttemptId>) {
            const std::uint8_t number = byte();
            value = AttemptId{index_of(first_attempt_of(1 + number / 128U)) + number % 16U};
        } else if constexpr (std::is_same_v<T, WorkerId>) {
            const std::uint8_t number = byte();
            value = WorkerId{number < 240 ? number_of(first_worker) + number % 2U : number - 240U};
        } else if constexpr (Scalar<T>) {
            const std::uint8_t number = byte();
            value = static_cast<T>(number < 240 ? number % 8U : UINT64_MAX - (255U - number));
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            value = std::string_view("fuzz\n\0ed", byte() % 9U);
        } else if constexpr (!std::is_empty_v<T>) {
            value.fields(*this);
        }
    }

    template <class T>
    void fill(std::vector<T>& values) {
        values.resize(byte() % 3U);
        for (T& value : values) fill(value);
    }

    template <class... Ts>
    void fill(std::variant<Ts...>& choice) {
        const std::size_t wanted = byte() % sizeof...(Ts);
        std::size_t index = 0;
        ((index++ == wanted ? fill(choice.template emplace<Ts>()) : void()), ...);
    }

    std::string_view input_;
};

class Peers : public Link {
public:
    void say(int peer, const AgentMessage& message) {
        channels_[peer].send(Lane::ordered, encode(message));
        flush(peer);
    }
    void send(Frame frame) override {
        channels_[frame.peer].accept(frame.bytes);
        flush(frame.peer);
    }
    std::optional<Frame> receive() override {
        if (frames_.empty()) return std::nullopt;
        Frame frame = std::move(frames_.front());
        frames_.pop_front();
        return frame;
    }

    void drop(int peer) override { dropped.insert(peer); }

    std::set<int> dropped;

private:
    void flush(int peer) {
        while (auto frame = channels_[peer].next_frame(false))
            frames_.push_back({peer, std::move(*frame)});
    }

    std::map<int, Channel> channels_;
    std::deque<Frame> frames_;
};

// One peer begins as a sound guest with two workers, and another follows when that is out.
void serve(const Plan& plan, Filler& input, bool is_last) {
    Roster roster(nullptr, {});
    auto link = std::make_unique<Peers>();
    Peers& peers = *link;
    roster.wire().add_tcp_link(std::move(link));
    Submission submission;
    submission.job.count = 6;
    for (const std::string_view command : {"a", "b", "c", "d", "e", "f"})
        Encoder{submission.job.inputs}(command);
    NumberedJob job(std::move(submission));
    Session session(plan, roster);
    session.run().recorder().admit(job);
    session.run().start(job);

    int guest = first_tcp_peer;
    for (std::uint8_t choice = 0; !input.is_empty() && (choice = input.byte()) < 254;) {
        const Roster::Member* const member = roster.find(guest);
        if (member == nullptr || member->has_left || peers.dropped.contains(guest)) {
            guest += 3;
            const NodeIdentity node{.token = static_cast<std::uint64_t>(guest),
                                    .party = 1,
                                    .is_guest = true,
                                    .workers = 2};
            peers.say(guest, Hello{kernels_fingerprint(),
                                   "host",
                                   {.cores = {{.cpus = {0}}}, .host_cpus = 1},
                                   {},
                                   node});
            session.step();
            input.first_worker = roster.of(guest).workers.first;
            for (const WorkerId worker : roster.of(guest).workers.list())
                peers.say(guest, FromWorker{worker, Availability{true}});
        }
        AgentMessage message;
        input(message);
        if (auto* hello = std::get_if<Hello>(&message)) {
            hello->build = kernels_fingerprint();
            hello->past.campaign = plan.campaign->name;
        }
        peers.say(guest + (choice < 200 ? 0 : 1 + choice % 2), message);
        session.step();
        session.run().tick();
        session.take_ended();
    }
    session.stop(is_last ? RunEnd::Cause::finished : RunEnd::Cause::signal);
    session.close();
}

}  // namespace

void fuzz(std::string_view input) {
    // In memory, as each session syncs its journal.
    static const std::filesystem::path scratch =
        fmt::format("/dev/shm/gruppetto-fuzz-{}", getpid());
    Plan plan;
    plan.options = {
        .out = scratch, .idempotent = input.size() % 2 == 0, .retries = 1, .workdir = "/"};
    plan.campaign = Campaign{"fuzz"};
    Filler filler(input);
    serve(plan, filler, false);
    remove_snapshot(RunFolder(scratch));  // or the next master would watch the folder for 4 s
    if (!filler.is_empty()) serve(plan, filler, true);
    std::filesystem::remove_all(scratch);
}

}  // namespace gruppetto
