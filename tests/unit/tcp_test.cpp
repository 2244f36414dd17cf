// Frames over a stream that breaks, the links over TCP on loopback, and the guard of a link.
#include "wire/tcp/tcp.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <mutex>
#include <random>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "launch/master_search.hpp"
#include "launch/transport.hpp"
#include "node/command_spawner.hpp"
#include "probes/host.hpp"
#include "wire/frame_stream.hpp"
#include "wire/guarded_link.hpp"
#include "wire/wire.hpp"

namespace gruppetto {
namespace {

TEST(FrameStream, NoFrameIsLostOrDoubledWhereverTheConnectionBreaks) {
    for (unsigned seed = 1; seed <= 200; ++seed) {
        std::mt19937 random(seed);
        struct Side {
            FrameStream stream;
            Bytes on_its_way;
            std::vector<Bytes> sent;
            std::vector<Bytes> arrived;
        };
        std::array<Side, 2> sides;
        const auto carry = [&](std::size_t from, std::size_t most) {
            Bytes& bytes = sides[from].on_its_way;
            sides[from].stream.take_output(bytes);
            Side& to = sides[1 - from];
            to.stream.accept(std::string_view(bytes).substr(0, most),
                             [&](Bytes frame) { to.arrived.push_back(std::move(frame)); });
            bytes.erase(0, most);
        };
        for (int step = 0; step < 100; ++step) {
            Side& side = sides[random() % 2];
            side.stream.send(side.sent.emplace_back(random() % 40, static_cast<char>(step)));
            carry(random() % 2, random() % 120);
            if (random() % 8 != 0) continue;
            for (const std::size_t each : {0U, 1U}) {
                sides[each].on_its_way.clear();
                sides[each].stream.resume(sides[1 - each].stream.received());
            }
        }
        for (const std::size_t from : {0U, 1U}) {
            carry(from, Bytes::npos);
            EXPECT_EQ(sides[1 - from].arrived, sides[from].sent) << seed;
        }
    }
}

TEST(FrameStream, APeerThatSendsButNeverReadsIsGivenUp) {
    FrameStream ours;
    FrameStream deaf;
    const auto go_on = [&] {
        for (int round = 0; round < 1000; ++round) {
            deaf.send("ask");
            Bytes asked;
            deaf.take_output(asked);
            ours.accept(asked, [&](const Bytes&) { ours.send("answer"); });
        }
    };
    EXPECT_THROW(go_on(), DecodeError);
}

class OverLoopback : public testing::Test {
protected:
    // The dialler's thread may outlive the test.
    struct Directory {
        std::mutex mutex;
        tcp::Endpoint endpoint;
    };

    void start_master() {
        master = tcp::make_listener(1);
        const std::lock_guard lock(directory->mutex);
        directory->endpoint = master->listen_on({{"lo", "127.0.0.1", 0, true}});
    }

    std::unique_ptr<Link> dial(std::uint64_t build = 1) const {
        return tcp::make_dialler(build, [shared = directory](Seconds) {
            const std::lock_guard lock(shared->mutex);
            return shared->endpoint;
        });
    }

    // What arrives at the other end meanwhile is thrown away.
    static Frame next_at(Link& link, Link& other) {
        for (;; sleep_for(0.001)) {
            if (auto frame = link.receive()) return *frame;
            other.receive();
        }
    }

    std::shared_ptr<Directory> directory = std::make_shared<Directory>();
    std::unique_ptr<tcp::Listener> master;
};

TEST_F(OverLoopback, AnAgentFindsEachNewMasterAndSendsItNothingOfTheLast) {
    std::unique_ptr<Link> agent = dial();
    for (const std::string name : {"first", "second"}) {
        start_master();
        EXPECT_EQ(next_at(*agent, *master).kind, Frame::Kind::joined);
        agent->send({0, name});
        const Frame frame = next_at(*master, *agent);
        EXPECT_EQ(frame.bytes, name);
        master->send({frame.peer, Bytes(Channel::largest_frame, 'x')});
        EXPECT_EQ(next_at(*agent, *master).bytes.size(), Channel::largest_frame);
        master.reset();
        agent->send({0, "for a master that is gone"});
    }
}

TEST_F(OverLoopback, APeerThatWasDroppedCannotGoOn) {
    start_master();
    const auto agent = dial();
    next_at(*agent, *master);
    agent->send({0, "hello"});
    master->drop(next_at(*master, *agent).peer);
    EXPECT_EQ(next_at(*agent, *master).bytes, "the master has dropped this node");
}

TEST_F(OverLoopback, NeitherEndTakesAnotherKey) {
    start_master();
    directory->endpoint.key[0] ^= 1;
    const auto agent = dial();
    std::optional<Frame> complaint;
    for (; !(complaint = master->receive()); sleep_for(0.001)) ASSERT_FALSE(agent->receive());
    EXPECT_EQ(complaint->kind, Frame::Kind::refused);
}

TEST(Routes, LoopbackIsForTheMastersOwnHostAndAnInterfaceCanBeNamed) {
    Access access{{"key", {{"lo", "127.0.0.1", 1, true}, {"eth0", "a", 2}, {"ib0", "b", 3}}},
                  "far"};
    const auto ports = [&](const std::string& interface) {
        std::vector<int> all;
        for (const tcp::Route& route : usable_routes(access, interface)) all.push_back(route.port);
        return all;
    };
    EXPECT_EQ(ports(""), (std::vector{2, 3}));
    EXPECT_EQ(ports("ib0"), std::vector{3});
    access.host = host_name();
    EXPECT_EQ(ports(""), std::vector{1});
}

// Its first frame is echoed, and its second is the end of it.
class DoomedLink : public Link {
public:
    explicit DoomedLink(std::function<void()> doom) : doom_(std::move(doom)) {}
    void send(Frame frame) override {
        if (std::exchange(has_sent_, true)) doom_();
        echo_ = std::move(frame);
    }
    std::optional<Frame> receive() override { return std::exchange(echo_, std::nullopt); }

private:
    std::function<void()> doom_;
    std::optional<Frame> echo_;
    bool has_sent_ = false;
};

TEST(GuardedLink, ALinkThatHangsOrAbortsLeavesItsCallerAtWork) {
    std::vector<std::unique_ptr<Link>> links;
    for (void (*const doom)() : {+[] { sleep_for(1e6); }, +[] { std::abort(); }}) {
        Link& link = *links.emplace_back(guard_link(std::make_unique<DoomedLink>(doom)));
        link.send({1, "echo"});
        while (!link.receive()) sleep_for(0.001);
        EXPECT_FALSE(link.has_failed());
        link.send({1, "doom"});
    }
    for (; !links[0]->has_failed() || !links[1]->has_failed(); sleep_for(0.01)) {
        for (const auto& link : links) ASSERT_FALSE(link->receive());
    }
}

TEST(ChoiceOfTransport, IsMpiOnOneHostAndWhereItSurvivesALostOne) {
    using mpi_world::Stack;
    const std::filesystem::path folder = make_scratch_folder(current_environment());
    std::filesystem::create_symlink("/bin/sh", folder / "srun");
    const auto is_tcp = [&](const std::string& wanted, const char* cpus, Stack stack,
                            const std::string& pml) {
        const Environment job{"PATH=" + folder.string(), "SLURM_JOB_ID=1",
                              std::string("SLURM_JOB_CPUS_PER_NODE=") + cpus,
                              "OMPI_MCA_pml=" + pml};
        return choose_transport(wanted, job, stack).is_tcp;
    };
    EXPECT_FALSE(is_tcp("auto", "4(x2)", Stack::open_mpi_4, "ob1"));
    for (const char* const pml : {"ucx", "cm"})
        EXPECT_TRUE(is_tcp("auto", "4(x2)", Stack::open_mpi_4, pml));
    for (const Stack stack : {Stack::open_mpi_5, Stack::mpich, Stack::other}) {
        EXPECT_TRUE(is_tcp("auto", "4(x2)", stack, "ob1"));
        EXPECT_FALSE(is_tcp("auto", "4", stack, "ucx"));
        EXPECT_FALSE(is_tcp("mpi", "4(x2)", stack, "ob1"));
    }
    EXPECT_TRUE(is_tcp("tcp", "4", Stack::open_mpi_4, "ob1"));
    std::filesystem::remove_all(folder);
    EXPECT_FALSE(is_tcp("auto", "4(x2)", Stack::mpich, "ob1"));
    EXPECT_THROW(is_tcp("tcp", "4(x2)", Stack::mpich, "ob1"), UsageError);
}

}  // namespace
}  // namespace gruppetto
