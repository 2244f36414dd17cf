#include "core/attempts.hpp"

#include <algorithm>

namespace gruppetto {

const Attempt* Attempts::find(AttemptId id) const {
    const auto found = attempts_.find(id);
    return found == attempts_.end() ? nullptr : &found->second;
}

Attempt* Attempts::find_on(WorkerId worker, AttemptId id) {
    if (const Attempt* first = first_on(worker); first != nullptr && first->id == id)
        return firsts_[number_of(worker)];
    Attempt* const attempt = find(id);
    return attempt != nullptr && attempt->worker == worker ? attempt : nullptr;
}

void Attempts::change_attempts_of(WorkerId id, const auto& alter) {
    if (number_of(id) >= firsts_.size()) firsts_.resize(workers_.all().size());
    workers_.change(id, [&](Worker& worker) {
        alter(worker.attempts);
        Attempt* const first = worker.attempts.empty() ? nullptr : find(worker.attempts.front());
        firsts_[number_of(id)] = first;
        worker.busy_since = never;
        if (first != nullptr) worker.busy_since = first->dispatched;
    });
}

Attempt& Attempts::open(Seconds now, WorkerId worker, const Work& work, bool last_chance) {
    return insert(AttemptId{++last_id_}, now, worker, work, last_chance);
}

Attempt& Attempts::reopen(Seconds dispatched, const HeldAttempt& held, const Work& work,
                          bool last_chance) {
    Attempt& attempt = insert(held.assign.attempt, dispatched, held.worker, work, last_chance);
    attempt.number = attempt.work.attempts = held.assign.number;
    attempt.continues = held.assign.continues;
    return attempt;
}

Attempt& Attempts::open_host(Seconds now, WorkerId worker, const Attempt& lead) {
    Attempt& host = open(now, worker, lead.work, false);
    host.lead = lead.id;
    host.number = lead.number;
    host.state_ = AttemptState::hosting;
    --live_;
    return host;
}

Attempt& Attempts::insert(AttemptId id, Seconds now, WorkerId worker, const Work& work,
                          bool last_chance) {
    Attempt& attempt = attempts_[id];
    attempt.id = id;
    attempt.work = work;
    attempt.worker = worker;
    attempt.number = ++attempt.work.attempts;
    attempt.dispatched = now;
    ++live_;
    if (last_chance) last_chances_.insert(id);
    change_attempts_of(worker, [id](std::vector<AttemptId>& held) { held.push_back(id); });
    return attempt;
}

void Attempts::close(Attempt& attempt) {
    const AttemptId id = attempt.id;
    if (attempt.is_live()) --live_;
    change_attempts_of(attempt.worker,
                       [id](std::vector<AttemptId>& held) { std::erase(held, id); });
    set_straggler(attempt, false);
    awaiting_copy_.erase(id);
    last_chances_.erase(id);
    moves_.erase(id);
    attempts_.erase(id);
}

void Attempts::begin_saving(Attempt& attempt) {
    if (attempt.state_ == AttemptState::running) attempt.state_ = AttemptState::saving;
}

void Attempts::end_saving(Attempt& attempt) {
    if (attempt.state_ == AttemptState::saving) attempt.state_ = AttemptState::running;
}

void Attempts::begin_halting(Attempt& attempt, std::optional<Move> move) {
    if (!attempt.is_live()) return;
    attempt.state_ = AttemptState::halting;
    if (move) moves_[attempt.id] = std::move(*move);
}

void Attempts::begin_cancelling(Attempt& attempt) {
    if (attempt.is_live()) --live_;
    attempt.state_ = AttemptState::cancelling;
    set_straggler(attempt, false);
    moves_.erase(attempt.id);
}

std::optional<Move> Attempts::take_move(const Attempt& attempt) {
    auto move = moves_.extract(attempt.id);
    return move.empty() ? std::nullopt : std::optional(std::move(move.mapped()));
}

std::span<const AttemptId> Attempts::race_of(TaskNumber task) const {
    const auto race = races_.find(task);
    return race == races_.end() ? std::span<const AttemptId>() : race->second;
}

std::size_t Attempts::racers(const Attempt& attempt) const {
    return std::max<std::size_t>(race_of(attempt.task()).size(), 1);
}

std::size_t Attempts::audible_racers(const Attempt& attempt) const {
    const auto audible = [&](AttemptId id) {
        return workers_[(*this)[id].worker].contact == Contact::heard;
    };
    const auto race = race_of(attempt.task());
    if (race.empty()) return audible(attempt.id) ? 1 : 0;
    return static_cast<std::size_t>(std::count_if(race.begin(), race.end(), audible));
}

void Attempts::start_race(const Attempt& original, Attempt& copy) {
    copy.copy = true;
    std::vector<AttemptId>& race = races_[original.task()];
    if (race.empty()) race.push_back(original.id);
    for (const AttemptId id : race) (*this)[id].work.attempts = copy.number;
    race.push_back(copy.id);
}

bool Attempts::leave_race(const Attempt& attempt, bool failed) {
    const auto race = races_.find(attempt.task());
    if (race == races_.end()) return false;
    std::erase(race->second, attempt.id);
    // A hung task must not lose its one chance of a copy to a bad worker.
    for (const AttemptId id : race->second) {
        Work& work = (*this)[id].work;
        if (failed) ++work.failed_copies;
        const bool may_try_again =
            !failed || (id < attempt.id && work.failed_copies < most_failed_copies);
        if (may_try_again) work.backups = 0;
    }
    if (race->second.size() == 1) {
        const Attempt& last = (*this)[race->second.front()];
        if (workers_[last.worker].contact == Contact::silent) awaiting_copy_.insert(last.id);
        races_.erase(race);
    }
    return true;
}

std::vector<AttemptId> Attempts::end_race(TaskNumber task) {
    auto race = races_.extract(task);
    return race.empty() ? std::vector<AttemptId>() : std::move(race.mapped());
}

void Attempts::set_straggler(Attempt& attempt, bool is_straggler) {
    if (std::exchange(attempt.is_straggler_, is_straggler) == is_straggler) return;
    if (is_straggler) {
        stragglers_.insert(attempt.id);
    } else {
        stragglers_.erase(attempt.id);
    }
}

void Attempts::set_awaiting_copy(AttemptId id, bool awaits) {
    if (awaits) {
        awaiting_copy_.insert(id);
    } else {
        awaiting_copy_.erase(id);
    }
}

void Attempts::excuse_absence(Seconds now, Seconds away) {
    for (auto& [id, attempt] : attempts_)
        attempt.reported_at = std::min(now, attempt.reported_at + away);
}

}  // namespace gruppetto
