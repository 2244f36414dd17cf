#include "core/gangs.hpp"

namespace gruppetto {

void Gangs::start(const Work& work, const std::vector<Part>& parts) {
    const AttemptId lead = dispatcher_.assign(parts.front().worker, work, parts.front().grant).id;
    Gang& gang = gangs_[lead] = {work.tasks.first};
    for (auto part = parts.begin() + 1; part != parts.end(); ++part)
        gang.hosts[dispatcher_.assign_host(part->worker, lead, part->grant)] = part->worker;
}

bool Gangs::take(const Attempt& attempt, const Ended& ended) {
    const bool is_host = attempt.lead != AttemptId::none;
    const auto found = gangs_.find(is_host ? attempt.lead : attempt.id);
    if (found == gangs_.end()) return false;
    Gang& gang = found->second;
    if (!is_host) {
        gang.answer = ended;
        gang.answered_by = attempt.worker;
        return true;
    }
    gang.hosts.erase(attempt.id);
    gang.cpu_seconds += ended.cpu_seconds;
    gang.peak_bytes += ended.peak_bytes;
    gang.is_out_of_memory = gang.is_out_of_memory || ended.ending == Ending::out_of_memory;
    if (!gang.told.contains(attempt.id)) gang.is_broken = gang.was_disturbed = true;
    return false;
}

void Gangs::look_at_hosts(Gang& gang) {
    std::erase_if(gang.hosts, [&](const auto& host) {
        const Worker& worker = state_.workers[host.second];
        const bool is_stopping = state_.nodes[worker.node].phase >= RunPhase::stopping;
        const bool is_gone = state_.attempts.find(host.first) == nullptr;
        const bool never_began = is_gone && worker.contact == Contact::heard && worker.ready;
        gang.is_broken = gang.is_broken || is_gone || is_stopping;
        gang.was_disturbed = gang.was_disturbed || is_stopping ||
                             worker.contact != Contact::heard ||
                             (is_gone && !gang.told.contains(host.first));
        gang.lost_a_node = gang.lost_a_node || (is_gone && !never_began && !is_stopping &&
                                                state_.phase < RunPhase::stopping);
        return is_gone;
    });
}

// A silent worker is told once it answers again.
void Gangs::wind_down(AttemptId lead_id, Gang& gang) {
    const auto is_to_be_told = [&](AttemptId id, WorkerId worker) {
        return state_.workers[worker].contact == Contact::heard && gang.told.insert(id).second;
    };
    Attempt* const lead = state_.attempts.find(lead_id);
    if (lead != nullptr && !gang.answer) {
        if (gang.is_broken && is_to_be_told(lead_id, lead->worker)) departures_.stop(*lead);
        return;
    }
    for (const auto& [id, worker] : gang.hosts) {
        if (is_to_be_told(id, worker)) orders_.emplace_back(Tell{worker, Cancel{id}});
    }
}

Gangs::Answer Gangs::conclude(Gang& gang) {
    Ended ended = *std::exchange(gang.answer, std::nullopt);
    ended.cpu_seconds += gang.cpu_seconds;
    ended.peak_bytes += gang.peak_bytes;
    if (ended.ending == Ending::succeeded) return {ended};
    if (gang.is_out_of_memory) {
        ended.ending = Ending::out_of_memory;
        return {ended};
    }
    if (gang.lost_a_node || (gang.was_disturbed && ended.ending == Ending::failed))
        ended.ending = Ending::stopped;
    return {ended, gang.lost_a_node};
}

std::vector<Gangs::Answer> Gangs::review(bool at_close) {
    std::vector<Answer> answers;
    for (auto each = gangs_.begin(); each != gangs_.end();) {
        auto& [lead, gang] = *each;
        look_at_hosts(gang);
        if (!at_close) wind_down(lead, gang);
        const bool is_open = state_.attempts.find(lead) != nullptr;
        const bool concludes = is_open && gang.answer && (gang.hosts.empty() || at_close);
        if (concludes) answers.push_back(conclude(gang));
        // Its worker fell silent after it had answered, and will not answer again.
        if (!is_open && gang.answer) state_.pools.release(state_.workers[gang.answered_by], lead);
        each = gang.hosts.empty() && (concludes || !is_open) ? gangs_.erase(each) : std::next(each);
    }
    return answers;
}

bool Gangs::is_winding_down(TaskNumber task) const {
    return std::ranges::any_of(gangs_, [&](const auto& gang) { return gang.second.task == task; });
}

}  // namespace gruppetto
