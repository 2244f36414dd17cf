// What a node owes its master, in case that is replaced: the attempts that it was given, and its
// answers about them that are not known to be in the journal. It offers the first to the next
// master, and then sends the second again.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "model/messages.hpp"

namespace gruppetto {

// `Answer` is a message as the driver sends it, and `Details` what it keeps about an attempt.
template <class Answer, class Details>
class Ledger {
public:
    struct Held {
        WorkerId worker{};
        Assign assign;  // with the tasks that have no confirmed answer
        Seconds since = 0;
        Details details{};

        HeldAttempt as_of(Seconds now) const { return {worker, assign, now - since}; }
    };

    struct Entry {
        Answer answer;
        AttemptId attempt{};
        TaskRange settled;  // the attempt's first or last tasks, or none
    };

    void hold(Held held) { held_[held.assign.attempt] = std::move(held); }
    void note(Answer answer, const ToMaster* event = nullptr) {
        Entry& entry = unconfirmed_.emplace_back(Entry{std::move(answer), {}, {}});
        const auto take = [&](const auto* about) {
            if (about == nullptr) return;
            entry.attempt = about->attempt;
            entry.settled = about->tasks;
        };
        take(std::get_if<Ended>(event));
        take(std::get_if<Returned>(event));
    }

    // The oldest answer is in the journal. Returns it.
    Answer confirm() {
        Entry entry = std::move(unconfirmed_.front());
        unconfirmed_.pop_front();
        if (const auto found = held_.find(entry.attempt); found != held_.end()) {
            TaskRange& open = found->second.assign.tasks;
            if (entry.settled.first == open.first) open.first += entry.settled.count;
            open.count -= entry.settled.count;
            if (open.count == 0) held_.erase(found);
        }
        return std::move(entry.answer);
    }

    std::map<AttemptId, Held>& held() { return held_; }
    const std::deque<Entry>& unconfirmed() const { return unconfirmed_; }

private:
    std::map<AttemptId, Held> held_;
    std::deque<Entry> unconfirmed_;
};

}  // namespace gruppetto
