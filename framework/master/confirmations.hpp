// Tells the agents of a campaign which of their answers are in the journal. Until then they keep
// them, for the next master.
#pragma once

#include <atomic>
#include <map>

#include "master/recorder.hpp"
#include "master/roster.hpp"

namespace gruppetto {

class Confirmations {
public:
    Confirmations(Roster& roster, Recorder& recorder) : roster_(roster), recorder_(recorder) {}

    // Due once the answer has been recorded.
    void count(int peer) { ++heard_[peer].answers; }
    void note_output(int peer, AttemptId attempt, const OutputExtent& extent) {
        heard_[peer].output.push_back({attempt, extent});
    }

    // Due at each tick.
    void update() {
        if (!*is_journalled_) return;
        for (auto& [peer, confirmed] : std::exchange(on_their_way_, {}))
            roster_.send(peer, std::move(confirmed), Lane::urgent);
        if (heard_.empty()) return;
        on_their_way_.swap(heard_);
        *is_journalled_ = false;
        recorder_.when_journalled([flag = is_journalled_] { *flag = true; });
    }

private:
    Roster& roster_;
    Recorder& recorder_;
    std::map<int, Confirmed> heard_;  // by peer
    std::map<int, Confirmed> on_their_way_;
    std::shared_ptr<std::atomic<bool>> is_journalled_ = std::make_shared<std::atomic<bool>>(true);
};

}  // namespace gruppetto
