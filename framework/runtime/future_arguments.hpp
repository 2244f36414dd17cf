// A task whose arguments are futures is numbered at once, before their results are there. So a
// resume knows it by which results it takes, and not by their bytes.
#pragma once

#include "master/jobs/numbered_job.hpp"
#include "runtime/ticket.hpp"

namespace gruppetto {

// `farm` is the id of the one that it is submitted to. Futures of another are waited for.
Submission future_of(detail::Job job, std::uint64_t farm);
// For --keep-values. A task that a resume skips is never given its parents' results, so this puts
// them in its input before it is admitted.
void fill_in_reused_input(Submission& future);

// The futures that the job takes, until it has their results.
std::vector<std::shared_ptr<detail::Ticket>> parents_of(const NumberedJob& job);
// Due once all of them have succeeded.
void give_results_to(NumberedJob& job);
// Why a task cannot run that takes this future, which has ended; none if it can.
std::optional<std::string> hindrance_by(const detail::Ticket& parent);

}  // namespace gruppetto
