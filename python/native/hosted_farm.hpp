// The farm behind an Executor. Its master runs on threads of the user's process, and takes none of
// its signals. Nothing here touches Python, so all of it may be called without the GIL.
#pragma once

#include "runtime/phase_master.hpp"
#include "wire/near_link.hpp"

namespace gruppetto::python {

using TicketPtr = std::shared_ptr<detail::Ticket>;

class HostedFarm {
public:
    // Opens the run. `program` starts a node. Throws UsageError.
    HostedFarm(Options options, std::string preamble, std::vector<std::string> program);
    HostedFarm(const HostedFarm&) = delete;
    HostedFarm& operator=(const HostedFarm&) = delete;
    ~HostedFarm();

    const Options& options() const { return options_; }
    const std::string& run_folder() const { return run_folder_; }
    unsigned workers() const { return workers_; }
    // Has the leader, whose standard input this is, start the nodes, and waits for them a while.
    void start(int leaders_input);
    bool has_worker_within(Seconds limit);

    TicketPtr submit(detail::Job job, TaskKeys keys);
    TicketPtr start_map(detail::Job job, TaskKeys keys);
    // The futures that have ended, within `limit`.
    std::deque<TicketPtr> take_ended(Seconds limit);
    std::vector<std::string> take_messages();
    void give_up_maps();

    // These two may be called at any time, and return at once.
    void stop() { interruptions_.stop = true; }
    void drain() { interruptions_.drain = true; }
    // It has been cut short, and only close() is left to do.
    bool has_stopped() const;
    // Whether all its jobs have ended, within `limit`. None may be started any more.
    bool is_done_within(Seconds limit);
    // Writes the record, and dismisses the nodes. Returns why the run is not whole, if it is not.
    std::string close();

private:
    void open(Plan plan);
    std::shared_ptr<detail::Runtime> runtime() const;
    std::shared_ptr<PhaseMaster> master() const;

    pid_t owner_ = getpid();
    Options options_;
    std::string run_folder_;
    unsigned workers_ = 1;
    Bytes leaders_orders_;
    Fd near_memory_ = make_near_link_memory();
    Interruptions interruptions_;
    std::shared_ptr<detail::Inbox> inbox_ = detail::make_inbox();

    mutable std::mutex mutex_;  // for all below
    std::vector<std::string> messages_;
    std::vector<std::weak_ptr<detail::Ticket>> maps_;
    std::string serial_stop_;
    std::shared_ptr<detail::Runtime> runtime_;  // until it is closed
    std::shared_ptr<PhaseMaster> master_;       // the same, unless it is serial
    std::shared_future<std::exception_ptr> serving_;
};

// For the Slurm job, if a farm of this process with `requeue` was cut short. With `was_signalled`,
// also if the job is ending while none is open.
void requeue_if_due(bool was_signalled);

}  // namespace gruppetto::python
