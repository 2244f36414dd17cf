// What TaskOptions mean to the core.
#pragma once

#include <gruppetto/options.hpp>
#include <gruppetto/task_options.hpp>

#include "core/pools.hpp"

namespace gruppetto {

class KernelTerms {
public:
    explicit KernelTerms(const Options& run);

    // Throws std::invalid_argument if they make no sense, or if none of the pools could hold a
    // task.
    void check(const TaskOptions& options, const Pools& pools) const;
    // Only for options that have passed check().
    void apply(const TaskOptions& options, Work& work) const;

private:
    Terms terms_of(const TaskOptions& options) const;

    Terms of_worker_;
};

}  // namespace gruppetto
