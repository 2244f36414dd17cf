#include "runtime/future_arguments.hpp"

#include <fmt/format.h>

#include <mutex>

#include "kernels/kernel_table.hpp"

namespace gruppetto {
namespace {

using detail::Pieces;
using detail::Ticket;

void each_awaited(const detail::Job& job, const auto& visit) {
    if (job.awaited_input) visit(*job.awaited_input);
    for (const auto& argument : job.shared) {
        if (argument->awaited()) visit(*argument->awaited());
    }
}

// `fill(out, future)` appends what takes a future's place.
void append_filled(Bytes& out, const Pieces& pieces, const auto& fill) {
    std::size_t done = 0;
    for (const Pieces::Gap& gap : pieces.gaps) {
        out.append(pieces.copies, done, gap.at - done);
        fill(out, *gap.future);
        done = gap.at;
    }
    out.append(pieces.copies, done);
}

void append_result(Bytes& out, const Ticket& parent) {
    out += parent.result();
}

// The future, if the argument is nothing but one. Many tasks may take it, so it is not copied for
// each.
Ticket* sole_future_in(const Pieces& pieces) {
    return pieces.copies.empty() && pieces.gaps.size() == 1 ? pieces.gaps[0].future.get() : nullptr;
}

void fill_in_input(detail::Job& job) {
    const Ticket* const sole = sole_future_in(*job.awaited_input);
    if (sole != nullptr && sole->result().size() >= detail::smallest_borrowed) {
        job.borrowed[0] = sole->result();  // which continues the empty item that is there
        return;
    }
    job.inputs.clear();
    kernel_entry(StepId{job.kernel}).input.append(job.inputs, [&](Bytes& out) {
        append_filled(out, *job.awaited_input, append_result);
    });
}

std::shared_ptr<const detail::SharedBytes> filled_in(const Pieces& awaited) {
    Ticket* const sole = sole_future_in(awaited);
    // One of another farm is not under this one's lock.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    auto sealed = sole != nullptr ? sole->as_shared.lock() : nullptr;
    if (sealed) return sealed;
    Pieces filled;
    append_filled(filled.copies, awaited, append_result);
    sealed = detail::seal(std::move(filled));
    if (sole != nullptr) sole->as_shared = sealed;
    return sealed;
}

// A future of another run has no number in this one, so it stands for its bytes.
Bytes described(const detail::Job& job, std::uint64_t farm, const auto& describe) {
    Bytes text = job.inputs;
    each_awaited(job, [&](const Pieces& pieces) {
        append_filled(text, pieces, [&](Bytes& out, Ticket& parent) {
            if (parent.farm == farm) return describe(Encoder{out}, parent);
            if (detail::await(parent).errors.empty()) out += parent.result();
        });
    });
    return text;
}

}  // namespace

Submission future_of(detail::Job job, std::uint64_t farm) {
    Submission submission{.job = std::move(job), .call = Submission::Call::submit};
    detail::Job& made = submission.job;
    Lineage lineage;
    bool has_parents = false;
    each_awaited(made, [&](const Pieces&) { has_parents = true; });
    if (!has_parents) return submission;

    lineage.by_results = described(made, farm, [&](Encoder out, const Ticket& parent) {
        out(parent.first_task, parent.generation);
        lineage.parents_stand = lineage.parents_stand && parent.was_reused;
    });
    lineage.by_seeds =
        described(made, farm, [](Encoder out, const Ticket& parent) { out(parent.seed); });
    submission.lineage = std::move(lineage);
    if (made.awaited_input) {
        const detail::ItemFormat format = kernel_entry(StepId{made.kernel}).input;
        format.append(made.inputs, [&](Bytes& out) { out.resize(out.size() + format.fixed_size); });
    }
    return submission;
}

void fill_in_reused_input(Submission& future) {
    if (!future.job.awaited_input || !future.lineage->parents_stand) return;
    for (const Pieces::Gap& gap : future.job.awaited_input->gaps) {
        if (!detail::await(*gap.future).errors.empty()) return;
    }
    fill_in_input(future.job);
}

std::vector<std::shared_ptr<Ticket>> parents_of(const NumberedJob& job) {
    std::vector<std::shared_ptr<Ticket>> parents;
    each_awaited(job.content(), [&](const Pieces& pieces) {
        for (const Pieces::Gap& gap : pieces.gaps) parents.push_back(gap.future);
    });
    return parents;
}

void give_results_to(NumberedJob& job) {
    detail::Job whole = job.content();
    if (whole.awaited_input) fill_in_input(whole);
    if (whole.borrowed.empty()) whole.awaited_input.reset();  // or else it keeps those bytes
    for (auto& argument : whole.shared) {
        if (argument->awaited()) argument = filled_in(*argument->awaited());
    }
    job.complete(std::move(whole));
}

std::optional<std::string> hindrance_by(const Ticket& parent) {
    if (parent.answers.errors.empty()) return std::nullopt;
    const TaskError& error = parent.answers.errors.begin()->second;
    // Only the first failure is named, however long the chain from it.
    if (parent.was_skipped) return error.cause();
    return fmt::format("it depends on task {}, which has no result: {}", error.task(),
                       error.cause());
}

}  // namespace gruppetto
