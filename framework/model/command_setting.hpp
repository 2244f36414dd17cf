// What a node needs to know of a command that has attributes, beside its text and its Grant.
#pragma once

#include <string>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto {

struct CommandSetting {
    struct RankHost {
        std::string name;
        std::uint32_t ranks = 0;

        void fields(auto& visit) { visit(name, ranks); }
    };

    std::string directory{};  // in place of the run's

    bool has_parents = false;
    std::vector<std::string> inputs{};     // their folders in RUN/results, which it must see
    std::vector<std::string> published{};  // likewise, the paths at which they have published

    std::string restart_glob{};
    Seconds grace = 0;

    bool limits_threads = false;
    bool limits_gpus = false;
    std::vector<std::string> gpus{};  // the names of the Grant's

    std::vector<RankHost> hosts{};  // of an MPI program, the lead's first
    std::uint32_t own_host = 0;     // among those
    std::string meeting_place{};    // a folder in which the lead leaves word for the others

    bool only_hosts_ranks() const { return own_host > 0; }
    void fields(auto& visit) {
        visit(directory, has_parents, inputs, published, restart_glob, grace, limits_threads,
              limits_gpus, gpus, hosts, own_host, meeting_place);
    }
};

}  // namespace gruppetto
