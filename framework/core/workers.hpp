// What the master knows of each worker, and which ones can take a task.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "model/facts.hpp"

namespace gruppetto {

// `absent` is for a number that no worker has.
enum class Contact : std::uint8_t { absent, heard, silent, lost };
enum class LastResult : std::uint8_t { none, success, failure };
// Why a worker gets no tasks for a time: a policy wants none there, or it fails good tasks.
enum class HoldOut : std::uint8_t { exclusion, bench };

// Readings in a row that speak against the present verdict.
struct Streak {
    std::uint32_t readings = 0;
    Seconds since = 0;
};

struct Worker {
    WorkerId id{};
    NodeId node{};
    HostId host{};
    PoolId pool{};
    Contact contact = Contact::absent;
    bool ready = false;     // its runner has started
    bool on_trial = false;  // it keeps failing, and it is not yet known whose fault that is
    std::array<bool, 2> held_out{};  // by HoldOut
    bool leaving = false;            // its node takes no more tasks
    bool short_of_time = false;      // its node ends before a task that is next in the queue would

    SpeedClass speed_class = SpeedClass::average;  // low for any of the next four reasons
    bool outlier = false;                          // by its Im
    bool on_slow_host = false;                     // likewise
    bool slow_in_probe = false;
    bool slow_in_tasks = false;  // that have finished
    // Against a usual worker, by its probes and by its finished tasks; 1 unless they say otherwise.
    float probe_speed = 1;
    float task_speed = 1;
    Speed speed;
    StepId speed_step{};  // in whose task that was measured
    Seconds rated_at = -never;
    Streak contrary;
    Evidence evidence;  // behind the latest rating
    Probe first_probe;

    std::vector<AttemptId> attempts;  // oldest first
    Seconds busy_since = never;       // when the oldest was dispatched
    LastResult last_result = LastResult::none;
    bool ever_succeeded = false;
    std::uint64_t failures_in_a_row = 0;
    Seconds last_end = 0;

    // What its latest batch suggests for the next one.
    struct Pace {
        StepId step{};
        std::uint64_t epoch = 0;
        std::uint64_t batch = 1;
        bool short_tasks = false;
    } pace;

    bool is(HoldOut how) const { return held_out[static_cast<std::size_t>(how)]; }
    bool is_held_out() const { return held_out[0] || held_out[1]; }
    bool can_work() const {
        return contact == Contact::heard && ready && !is_held_out() && !leaving && !short_of_time;
    }
    bool usable() const { return can_work() && !on_trial; }
    bool idle() const { return usable() && attempts.empty(); }
    bool idle_on_trial() const { return can_work() && on_trial && attempts.empty(); }
    bool flagged() const { return speed_class == SpeedClass::low; }
    bool is_slow_apart_from_im() const { return on_slow_host || slow_in_probe || slow_in_tasks; }
    // Against a usual worker, for all that is known without a running task.
    float known_speed() const { return std::min(probe_speed, task_speed); }
    // Its probes count here before they are enough for a flag.
    bool seems_slow() const { return flagged() || probe_speed < 1; }
};

class Workers {
public:
    struct IdleKey {
        bool flagged;
        float slowness_in_probe;
        double slowness;
        WorkerId id;

        bool operator==(const IdleKey&) const = default;
        bool operator<(const IdleKey& other) const {
            return std::tie(flagged, slowness_in_probe, slowness, id) <
                   std::tie(other.flagged, other.slowness_in_probe, other.slowness, other.id);
        }
    };

    void enrol(WorkerId id, NodeId node, HostId host, PoolId pool = {});
    bool has(WorkerId id) const;
    const Worker& operator[](WorkerId id) const { return workers_[number_of(id)]; }
    // Indexed by worker number.
    const std::vector<Worker>& all() const { return workers_; }

    // The only way to alter a worker, so that the lists below are always up to date.
    void change(WorkerId id, const auto& alter) {
        Worker& worker = workers_[number_of(id)];
        const Listing before = listing_of(worker);
        alter(worker);
        if (const Listing after = listing_of(worker); !(after == before)) relist(before, after);
    }

    // Fastest first, flagged workers last.
    const std::set<IdleKey>& idle() const { return idle_; }
    const std::set<WorkerId>& idle_on_trial() const { return idle_on_trial_; }
    std::size_t usable() const {
        return usable_with(LastResult::none) + usable_with(LastResult::success) +
               usable_with(LastResult::failure);
    }
    std::size_t usable_with(LastResult result) const {
        return usable_by_result_[static_cast<std::size_t>(result)];
    }
    std::size_t enrolled() const { return enrolled_; }
    std::size_t not_lost() const { return enrolled_ - lost_; }

    void hold_out(WorkerId id, HoldOut how, Seconds until);
    // False if it was not held out in this way.
    bool readmit(WorkerId id, HoldOut how);
    // A worker whose time is up, or who is needed because no other is left.
    std::optional<WorkerId> due_back(HoldOut how, Seconds now) const;

private:
    // All that the lists and counts depend on.
    struct Listing {
        bool usable = false;
        bool idle = false;
        bool idle_on_trial = false;
        bool lost = false;
        LastResult result{};
        IdleKey key{};

        bool operator==(const Listing&) const = default;
    };
    struct HeldOut {
        std::set<std::pair<Seconds, WorkerId>> by_end;
        std::map<WorkerId, Seconds> ends;
    };

    static Listing listing_of(const Worker& worker) {
        const bool has_place_by_speed = worker.idle() && worker.speed.level() > 0;
        return {.usable = worker.usable(),
                .idle = worker.idle(),
                .idle_on_trial = worker.idle_on_trial(),
                .lost = worker.contact == Contact::lost,
                .result = worker.last_result,
                .key = {worker.flagged(), -worker.probe_speed,
                        has_place_by_speed ? -worker.speed.level() : 0, worker.id}};
    }
    void relist(const Listing& before, const Listing& after);

    std::vector<Worker> workers_{1};  // WorkerId::none has a blank one
    std::set<IdleKey> idle_;
    std::set<WorkerId> idle_on_trial_;
    std::array<std::size_t, 3> usable_by_result_{};
    std::size_t enrolled_ = 0;
    std::size_t lost_ = 0;
    std::array<HeldOut, 2> held_out_;  // by HoldOut
};

}  // namespace gruppetto
