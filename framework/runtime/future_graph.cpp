#include "runtime/future_graph.hpp"

#include "base/clock.hpp"
#include "runtime/future_arguments.hpp"

namespace gruppetto {
namespace {

// It may have been cancelled or skipped meanwhile.
bool is_waiting(const detail::Ticket& child) {
    return child.job && !child.job->answered();
}

}  // namespace

void FutureGraph::add(const std::shared_ptr<detail::Ticket>& ticket) {
    if (!ticket->job->lineage() || !is_waiting(*ticket)) return;
    const auto parents = parents_of(*ticket->job);
    ticket->open_parents = parents.size() + 1;
    for (const auto& parent : parents) {
        if (parent->farm != farm_ || (!parent->job && has_files_in_place(*parent))) {
            pass_on(*parent, *ticket);
            continue;
        }
        // Its failure is to be passed on, as to a caller who waits for it.
        if (parent->job) parent->job->awaited = true;
        if (!parent->job && parent->children.empty()) ended_.push_back(parent);
        parent->children.push_back(ticket);
    }
    count_down(*ticket);
}

void FutureGraph::note_end(const std::shared_ptr<detail::Ticket>& ticket) {
    if (!ticket->children.empty()) ended_.push_back(ticket);
}

bool FutureGraph::advance(Seconds until) {
    bool has_advanced = false;
    std::erase_if(ended_, [&](const std::shared_ptr<detail::Ticket>& parent) {
        if (!has_files_in_place(*parent)) return false;
        auto& children = parent->children;
        auto next = children.begin();
        for (; next != children.end() && steady_now() < until; ++next) {
            if (const auto child = next->lock()) pass_on(*parent, *child);
            has_advanced = true;
        }
        children.erase(children.begin(), next);
        return children.empty();
    });
    return has_advanced;
}

bool FutureGraph::has_files_in_place(detail::Ticket& parent) {
    if (!parent.receipt) return true;
    if (!parent.files_are_in_place) {
        parent.files_are_in_place = std::make_shared<std::atomic<bool>>(false);
        run_.recorder().after_files_of(parent.first_task,
                                       [done = parent.files_are_in_place] { *done = true; });
    }
    return *parent.files_are_in_place;
}

void FutureGraph::pass_on(const detail::Ticket& parent, detail::Ticket& child) {
    if (!is_waiting(child)) return;
    if (const auto hindrance = hindrance_by(parent)) return run_.skip(*child.job, *hindrance);
    count_down(child);
}

void FutureGraph::count_down(detail::Ticket& child) {
    if (!is_waiting(child) || --child.open_parents > 0) return;
    give_results_to(*child.job);
    run_.release(*child.job, 1);
}

}  // namespace gruppetto
