// The inputs that --keep-values has journalled, paired with their results in order of their tasks.
// The values stay in the journal, and only where each batch of them lies is held.
#pragma once

#include <functional>

#include "record/history.hpp"
#include "record/value_layout.hpp"

namespace gruppetto {

// Consecutive tasks. Their items are in the formats of their kernel.
struct KeptBatch {
    TaskRange tasks;
    std::string_view inputs;
    std::string_view results;
};

// The inputs, or the results, of a kernel.
struct KeptSide {
    std::optional<ValueLayout> layout;  // none if there is nothing to keep
    std::uint32_t item_size = 0;
};

// A kernel is here once for each pair of types that it has had.
struct KeptKernel {
    std::string_view name;
    KeptSide input;
    KeptSide result;
    std::vector<KeptBatch> with_result{};
    // Those that have failed, and those whose results the journal lacks.
    std::vector<KeptBatch> without_result{};
    std::uint64_t unreadable = 0;  // tasks with a value that does not fit its type
};

class KeptValues {
public:
    explicit KeptValues(const History& history);

    const std::vector<KeptKernel>& kernels() const { return kernels_; }
    // Each value fits its layout. It is empty where that is absent, or the batch has no results.
    using Visit = std::function<void(TaskNumber, std::string_view input, std::string_view result)>;
    void visit(const KeptKernel& kernel, const std::vector<KeptBatch>& batches,
               const Visit& visit) const;
    std::vector<std::string> complaints() const;

private:
    mutable PageTrimmer pages_;
    std::vector<KeptKernel> kernels_;
};

}  // namespace gruppetto
