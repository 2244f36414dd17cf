// Which nodes hold which shared arguments. A node is sent each once, whichever kernels take it, and
// keeps it while a job or a handle does. It also keeps the last plain argument that each parameter
// of each kernel has had, as the next call often passes the same.
#pragma once

#include <map>
#include <set>

#include "master/jobs/numbered_job.hpp"
#include "master/roster.hpp"

namespace gruppetto {

class SharedStock {
public:
    explicit SharedStock(Roster& roster) : roster_(roster) {}

    // Sends those of the job's that the node lacks, and returns the keys of all.
    std::vector<std::uint64_t> supply(int peer, const NumberedJob& job);
    // Has nodes free what is no longer wanted.
    void clear_out();

private:
    struct Item {
        std::weak_ptr<const void> of_handle;
        std::weak_ptr<const void> of_job;
        std::set<int> peers;
        unsigned parameters = 0;  // whose last argument it is
    };

    void send(int peer, const std::shared_ptr<const detail::SharedBytes>& bytes);

    Roster& roster_;
    std::map<std::uint64_t, Item> items_;  // by key
    std::map<std::pair<StepId, std::size_t>, std::optional<std::uint64_t>> last_arguments_;
    std::size_t sent_since_clearing_ = 0;
};

}  // namespace gruppetto
