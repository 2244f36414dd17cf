#include "master/jobs/kernel_terms.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "base/errors.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {
namespace {

bool asks_for_shape(const TaskOptions& options) {
    return options.cpus > 0 || options.gpus > 0 || options.mem > 0;
}

void check_values(const TaskOptions& options) {
    const auto refuse = [](const char* field, const auto& value, const char* wanted) {
        throw std::invalid_argument(
            fmt::format("TaskOptions::{} is {}, but must be {}", field, value, wanted));
    };
    if (options.cpus < 0) refuse("cpus", options.cpus, "0 or more");
    if (!thousandths_of_gpus(options.gpus))
        refuse("gpus", options.gpus, "a whole number up to 1000, or a share of one such as 0.5");
    // A negative number has become a huge one.
    if (options.mem >= unknown_memory)
        refuse("mem", static_cast<std::int64_t>(options.mem), "a size in bytes, or 0");
}

}  // namespace

KernelTerms::KernelTerms(const Options& run)
    : of_worker_{
          .shape = {.cpus = static_cast<std::uint32_t>(std::max(run.cpus_per_task, 1)),
                    .gpus = static_cast<std::uint32_t>(std::max(run.gpus_per_task, 0)) * whole_gpu},
          .idempotent = run.idempotent,
          .retries = static_cast<std::uint32_t>(run.retries),
          .source = Terms::Source::worker_share,
          .binds_kernel = run.cpus_per_task > 0} {
    if (run.timeout > 0) of_worker_.timeout = run.timeout;
}

Terms KernelTerms::terms_of(const TaskOptions& options) const {
    Terms terms = of_worker_;
    if (!asks_for_shape(options)) return terms;
    terms.source = Terms::Source::task_options;
    terms.binds_kernel = terms.binds_kernel || options.cpus > 0;
    if (options.cpus > 0) terms.shape.cpus = static_cast<std::uint32_t>(options.cpus);
    if (options.gpus > 0) terms.shape.gpus = thousandths_of_gpus(options.gpus).value();
    terms.shape.memory = terms.most_memory = options.mem;
    return terms;
}

// Nodes that are lost count too: then the run stops, and can be resumed.
void KernelTerms::check(const TaskOptions& options, const Pools& pools) const {
    check_values(options);
    if (!asks_for_shape(options)) return;
    const Shape shape = terms_of(options).shape;
    std::vector<Capacity> nodes;
    for (const Pool& pool : pools.all()) {
        if (pool.whole.holds(shape)) return;
        nodes.push_back(pool.capacity);
    }
    try {
        check_shapes({{shape, "TaskOptions"}}, nodes);
    } catch (const UsageError& error) {
        throw std::invalid_argument(error.what());
    }
}

void KernelTerms::apply(const TaskOptions& options, Work& work) const {
    work.precedence.priority = options.priority;
    const Terms terms = terms_of(options);
    if (asks_for_shape(options) || terms.binds_kernel || terms.shape.gpus > 0)
        work.terms = std::make_shared<const Terms>(terms);
}

}  // namespace gruppetto
