// What a Farm stands for. There is a real one and a serial one.
#pragma once

#include <atomic>
#include <gruppetto/farm.hpp>

#include "master/jobs/plan.hpp"

namespace gruppetto::detail {

class Runtime {
public:
    virtual ~Runtime() = default;

    // If the run is cut short, these never return: the process ends, or under run_on they throw.
    virtual Answers run(Submission submission) = 0;
    virtual std::shared_ptr<Ticket> submit(Submission submission) = 0;
    virtual void for_each(const StreamedJob& stream) = 0;
    // The open futures. Returns their number.
    virtual std::size_t cancel_all() = 0;
    // Waits for open jobs, unless the run is `abandoned` and so incomplete. Then writes the record
    // and the summary. False if some of the run could not be written. Later calls only say that.
    virtual bool finish(bool abandoned) = 0;

    // A process may have several farms, one after another or at once.
    std::uint64_t id() const { return id_; }

private:
    static inline std::atomic<std::uint64_t> last_id{0};
    std::uint64_t id_ = ++last_id;
};

struct FarmAccess {
    // For a runtime that has been started in another way than by Farm's own constructor.
    static Farm make(std::shared_ptr<Runtime> runtime) { return Farm(std::move(runtime)); }
};

}  // namespace gruppetto::detail
