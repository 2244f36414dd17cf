// The nodes of this host or allocation, when they talk TCP. The first is a child of this process,
// and srun starts the others.
#pragma once

#include <sys/types.h>

#include "launch/mpirun.hpp"
#include "launch/node_orders.hpp"

namespace gruppetto {

class Party {
public:
    // `plan` is from plan_workers(), and `program` starts one node.
    Party(Launch plan, Arguments program, Environment environment, NodeOrders orders);

    // What the nodes print goes to `errors`.
    void start(const std::string& run_folder, int errors);
    bool has_started() const { return has_started_; }
    bool has_ended() const { return has_started_ && first_ == 0 && srun_ == 0; }
    // For each child of this process that has ended.
    void note_end(pid_t child, int status);
    // The first node passes it on to the master, for all.
    void signal(int number) const;
    // Ends the step on the other hosts.
    void cancel() const;
    // Its agent follows, and the keepers then end their tasks.
    void kill_first() const;
    // One of node_exit.
    int exit_code() const { return exit_code_; }

private:
    Launch plan_;
    Arguments program_;
    Environment environment_;
    NodeOrders orders_;
    bool has_started_ = false;
    pid_t first_ = 0;
    pid_t srun_ = 0;
    int exit_code_ = node_exit::failed;
};

}  // namespace gruppetto
