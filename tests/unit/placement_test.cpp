// From hwloc's synthetic hosts to the workers' shares.
#include "master/placement.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <numeric>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "probes/topology.hpp"

namespace gruppetto {
namespace {

// Both have 32 CPUs, numbered as Linux does it on x86: core N has CPUs N and N + 16.
constexpr const char* two_sockets = "pack:2 [numa] core:8 pu:2(indexes=2*16:1*2)";
constexpr const char* four_domains = "pack:2 l3:2 [numa] core:4 pu:2(indexes=2*16:1*2)";
// As in a device's `local_cpus`.
constexpr const char* first_socket = "00ff00ff";
constexpr const char* second_socket = "ff00ff00";

class SyntheticHost : public testing::Test {
protected:
    using Texts = std::vector<std::string>;

    void TearDown() override { std::filesystem::remove_all(devices_); }

    static CpuList first_cpus(std::size_t count) {
        CpuList cpus(count);
        std::iota(cpus.begin(), cpus.end(), 0U);
        return cpus;
    }

    void add_gpus(int count, const char* local_cpus) {
        for (int added = 0; added < count; ++added) {
            const std::string name = std::to_string(gpus.size());
            std::filesystem::create_directories(devices_ / name);
            std::ofstream(devices_ / name / "local_cpus") << local_cpus << '\n';
            gpus.push_back({name, devices_ / name});
        }
    }

    // As the master gets it.
    Topology read(const char* description, const CpuList& cpus = first_cpus(32)) const {
        setenv("HWLOC_SYNTHETIC", description, 1);
        Topology topology = read_topology(cpus, gpus);
        unsetenv("HWLOC_SYNTHETIC");
        topology.host_cpus = 32;
        return decode<Topology>(encode(topology));
    }

    void ask_for(int cpus_each, int gpus_each = 0, bool granted = false) {
        placement = {{.cpus_per_task = cpus_each, .gpus_per_task = gpus_each}, granted};
    }

    // Each share as "CPUS" or "CPUS/GPUS".
    Texts take(int workers, const Topology& topology, const std::string& host = "node") {
        Texts shares;
        for (int worker = 1; worker <= workers; ++worker) {
            const Share share = placement.take(static_cast<WorkerId>(worker), host, topology);
            shares.push_back(format_cpus(share.cpus) +
                             (share.gpus.empty() ? "" : "/" + join(share.gpus, ",")));
        }
        return shares;
    }

    std::string refusal(const Topology& topology) {
        try {
            return take(1, topology)[0];
        } catch (const UsageError& error) {
            return error.what();
        }
    }

    std::vector<GpuDevice> gpus;
    Placement placement{{}, false};

private:
    std::filesystem::path devices_ =
        std::filesystem::path(testing::TempDir()) / fmt::format("gpus-{}", getpid());
};

TEST_F(SyntheticHost, CoresHaveTheirThreadsDomainAndSocket) {
    const Topology topology = read(four_domains);
    ASSERT_EQ(topology.cores.size(), 16U);
    for (std::uint32_t core = 0; core < 16; ++core) {
        EXPECT_EQ(topology.cores[core].cpus, (CpuList{core, core + 16}));
        EXPECT_EQ(topology.cores[core].domain, core / 4);
        EXPECT_EQ(topology.cores[core].socket, core / 8);
    }
}

TEST_F(SyntheticHost, OnlyAllowedCpusAreListedEvenIfHwlocDoesNotKnowThem) {
    const Topology topology = read(two_sockets, {1, 9, 17, 40});
    ASSERT_EQ(topology.cores.size(), 3U);
    EXPECT_EQ(topology.cpus(), (CpuList{1, 17, 9, 40}));
    EXPECT_EQ(topology.cores[2].domain, unknown_place);
    EXPECT_EQ(read("pack:1 pu:2", {0, 1}).cores.size(), 2U);
}

TEST_F(SyntheticHost, AGpuHasADomainOnlyIfLinuxNamesOne) {
    add_gpus(1, second_socket);
    add_gpus(1, "ffffffff");
    gpus.push_back({"MIG-1", ""});
    gpus.push_back({"3", "/no/such/device"});
    std::vector<std::uint32_t> domains;
    for (const Topology::Gpu& gpu : read(two_sockets, {0}).gpus) domains.push_back(gpu.domain);
    EXPECT_EQ(domains, (std::vector{1U, unknown_place, unknown_place, unknown_place}));
}

TEST(RealHost, HasEveryAllowedCpuOnce) {
    EXPECT_TRUE(std::ranges::is_permutation(read_topology().cpus(), allowed_cpus()));
}

TEST_F(SyntheticHost, WorkersGetWholeCoresAndAlternateBetweenDomains) {
    ask_for(4);
    EXPECT_EQ(take(3, read(two_sockets)), (Texts{"0-1,16-17", "8-9,24-25", "2-3,18-19"}));
}

TEST_F(SyntheticHost, SingleCpusShareACoreOnlyOnceEveryCoreHasAWorker) {
    ask_for(1);
    EXPECT_EQ(take(6, read(two_sockets, {0, 1, 8, 16, 17, 24})),
              (Texts{"0", "1", "8", "16", "17", "24"}));
}

TEST_F(SyntheticHost, TwoOddSharesSplitOneCore) {
    ask_for(3);
    EXPECT_EQ(take(4, read(two_sockets)), (Texts{"0-1,16", "8-9,24", "2,17-18", "10,25-26"}));
}

TEST_F(SyntheticHost, OnlyTheLeftoversSpanDomains) {
    ask_for(10);
    EXPECT_EQ(take(3, read(two_sockets)),
              (Texts{"0-4,16-20", "8-12,24-28", "5-7,13-14,21-23,29-30"}));
    EXPECT_EQ(placement.crowded_host(), "");
}

TEST_F(SyntheticHost, AShareLargerThanADomainStaysInItsSocket) {
    ask_for(12);
    EXPECT_EQ(take(2, read(four_domains)), (Texts{"0-5,16-21", "8-13,24-29"}));
}

TEST_F(SyntheticHost, EveryShareHasItsSizeAndCpusAreSharedEvenlyOnlyOnceAllAreTaken) {
    const CpuList ragged{0, 1, 2, 5, 9, 12, 13, 16, 17, 22, 25, 28, 31};
    for (const Topology& topology :
         {read(two_sockets), read(four_domains, ragged), read("pack:2 [numa] core:4 pu:4")}) {
        const CpuList cpus = topology.cpus();
        for (std::size_t each = 1; each <= cpus.size(); ++each) {
            ask_for(static_cast<int>(each));
            std::map<std::uint32_t, std::size_t> workers_on;
            for (const std::uint32_t cpu : cpus) workers_on[cpu] = 0;
            for (std::size_t given = each; given <= 3 * cpus.size(); given += each) {
                const Share share = placement.take(WorkerId{1}, "node", topology);
                ASSERT_EQ(std::set(share.cpus.begin(), share.cpus.end()).size(), each);
                for (const std::uint32_t cpu : share.cpus) ++workers_on.at(cpu);
                for (const auto& [cpu, workers] : workers_on) {
                    ASSERT_GE(workers, given / cpus.size()) << each;
                    ASSERT_LE(workers, given / cpus.size() + 1) << each;
                }
                ASSERT_EQ(placement.crowded_host(), given > cpus.size() ? "node" : "") << each;
            }
        }
    }
}

TEST_F(SyntheticHost, AgentsOnOneHostDoNotCollideEvenIfTheirCpusOnlyOverlap) {
    ask_for(2);
    EXPECT_EQ(take(1, read(two_sockets, {0, 16})), Texts{"0,16"});
    EXPECT_EQ(take(1, read(two_sockets, {0, 1, 16, 17})), Texts{"1,17"});
    EXPECT_EQ(take(1, read(two_sockets), "another"), Texts{"0,16"});
    EXPECT_EQ(placement.crowded_host(), "");
}

TEST_F(SyntheticHost, EachOfEightGpusGetsCoresBesideIt) {
    add_gpus(4, second_socket);
    add_gpus(4, first_socket);
    ask_for(4, 1);
    EXPECT_EQ(take(8, read(two_sockets)),
              (Texts{"8-9,24-25/0", "10-11,26-27/1", "12-13,28-29/2", "14-15,30-31/3",
                     "0-1,16-17/4", "2-3,18-19/5", "4-5,20-21/6", "6-7,22-23/7"}));
    EXPECT_EQ(refusal(read(two_sockets)),
              "--gpus-per-task 1 is more than there is: node has 8 GPUs, and its workers need at "
              "least 9");
    EXPECT_EQ(placement.crowded_host(), "");
}

TEST_F(SyntheticHost, GpusWithRoomBesideThemGoFirst) {
    add_gpus(4, first_socket);
    add_gpus(4, second_socket);
    ask_for(16, 1);
    EXPECT_EQ(take(2, read(two_sockets)), (Texts{"0-7,16-23/0", "8-15,24-31/4"}));
    ask_for(2, 1);
    EXPECT_EQ(take(1, read(two_sockets, {8, 24})), Texts{"8,24/4"});
}

TEST_F(SyntheticHost, AGpuWhoseDomainIsFullGetsCoresInItsSocket) {
    add_gpus(2, "f000f000");
    ask_for(8, 1);
    EXPECT_EQ(take(2, read(four_domains)), (Texts{"12-15,28-31/0", "8-11,24-27/1"}));
}

TEST_F(SyntheticHost, SeveralGpusComeFromOneDomainAndAloneBindNoCpus) {
    for (int pair = 0; pair < 4; ++pair) {
        add_gpus(1, first_socket);
        add_gpus(1, second_socket);
    }
    ask_for(0, 3);
    EXPECT_EQ(take(2, read(two_sockets)), (Texts{"/0,2,4", "/1,3,5"}));
}

TEST_F(SyntheticHost, GpusInUnknownPlacesGoInTheirOrder) {
    for (const char* name : {"7", "GPU-b", "MIG-a", "0"}) gpus.push_back({name, ""});
    ask_for(2, 2);
    EXPECT_EQ(take(2, read(two_sockets)), (Texts{"0,16/7,GPU-b", "8,24/MIG-a,0"}));
}

TEST_F(SyntheticHost, MoreCpusThanThereAreIsAnErrorUnlessSlurmGrantedThem) {
    ask_for(33);
    EXPECT_EQ(refusal(read(two_sockets)),
              "--cpus-per-task 33 is more than there is: worker 1 on node may use 32 CPUs");
    ask_for(33, 0, true);
    EXPECT_EQ(take(1, read(two_sockets)), Texts{"0-31"});
    EXPECT_NE(refusal(read(two_sockets, {0})).find("--bind-to none"), std::string::npos);
}

}  // namespace
}  // namespace gruppetto
