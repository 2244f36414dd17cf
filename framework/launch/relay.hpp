// Starting from the shell of salloc, which is on none of the job's nodes.
//
// The supervisor must share a host with the master, so it is started on the first node through
// srun. The first process stays as a relay: it writes the request, and then each signal that it
// gets, to that supervisor's standard input. srun's own forwarding would signal the tasks too.
#pragma once

#include "gruppetto/options.hpp"
#include "launch/command_line.hpp"
#include "launch/supervisor_link.hpp"
#include "probes/slurm.hpp"

namespace gruppetto {

constexpr const char* relay_variable = "GRUPPETTO_RELAY";

struct LaunchRequest {
    int workers = 0;
    int cpus_per_task = 0;
    int gpus_per_task = 0;
    Arguments arguments;
    StartData start_data;
    bool overwrite = false;
    std::string transport{};
    std::string interface {};
    std::string out{};
    Seconds walltime = 0;

    Options sizes() const {
        return {.workers = workers, .cpus_per_task = cpus_per_task, .gpus_per_task = gpus_per_task};
    }
    void fields(auto& visit) {
        visit(workers, cpus_per_task, gpus_per_task, arguments, start_data, overwrite, transport,
              interface, out, walltime);
    }
};

LaunchRequest request_for(const Options& options, const Arguments& arguments, Bytes input);

struct Relayed {
    LaunchRequest request;
    Fd signals;  // as messages; it ends with the relay
};

// None unless a relay has started this process.
std::optional<Relayed> take_relayed_request();

// Returns the run's exit code. `signals` is a signalfd, whose set must include SIGCHLD.
int relay(const LaunchRequest& request, const Allocation& allocation, const Fd& signals);

}  // namespace gruppetto
