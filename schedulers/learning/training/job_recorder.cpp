#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "learning/training/recorded_job.hpp"

namespace gruppetto::learning {
namespace {

Reading reading_of(const Sample& sample, Seconds start) {
    return {.age = sample.time - start,
            .progress = sample.done / sample.total,
            .im = sample.speed.measure == Measure::points ? sample.speed.im : unknown,
            .cpu_seconds = sample.cpu_seconds,
            .usage = sample.usage};
}

}  // namespace

void JobRecorder::enrol(WorkerId worker, const std::string& host) {
    host_of_[worker] = hosts_.emplace(host, hosts_.size()).first->second;
}

void JobRecorder::add_tasks(double count) {
    if (settled_ >= job_.tasks) end_job();
    job_.tasks += count;
}

void JobRecorder::declare_size(TaskNumber task, double size) {
    if (size > 0 && std::isfinite(size)) sizes_[task] = size;
}

void JobRecorder::end_job() {
    RecordedJob job = std::exchange(job_, {});
    settled_ = 0;
    if (job.attempts.empty()) return;
    job.name = fmt::format("{}, job {}", name_, jobs_.size() + 1);
    job.family = name_;
    job.hosts.resize(hosts_.size());
    for (const auto& [host, index] : hosts_) job.hosts[index] = host;
    // Carry each host's latest load over, as a live policy still knows it when its next job begins.
    std::map<std::uint32_t, RecordedLoad> latest;
    for (const RecordedLoad& load : job.loads) latest[load.host] = load;
    for (const auto& [host, load] : latest) job_.loads.push_back(load);
    jobs_.push_back(std::move(job));
}

std::vector<RecordedJob> JobRecorder::take_jobs() {
    end_job();
    return std::exchange(jobs_, {});
}

void JobRecorder::submitted(const std::vector<Work>& job) {
    for (const Worker& worker : core_->state().workers.all()) {
        if (worker.id != WorkerId::none) enrol(worker.id, core_->state().host_of(worker.id).name);
    }
    for (const Work& work : job) {
        add_tasks(static_cast<double>(work.tasks.count));
        for (TaskNumber task = work.tasks.first; work.size > 0 && task < work.tasks.end(); ++task)
            declare_size(task, work.size);
    }
}

void JobRecorder::sample_recorded(const Sample& sample) {
    if (sample.task != 0) samples_[{sample.task, sample.worker}].push_back(sample);
}

void JobRecorder::attempt_recorded(const AttemptFact& fact) {
    const TaskNumber task = fact.tasks.first;
    const auto samples = samples_.extract({task, fact.worker});
    const auto count = static_cast<double>(fact.tasks.count);
    if (fact.is_final()) settled_ += count;
    if (!host_of_.contains(fact.worker) ||
        !(fact.start >= 0 && fact.start <= fact.end && fact.end <= sim::longest_task))
        return;

    const bool whole = !saved_.contains(task);
    const auto size = sizes_.find(task);
    job_.sized = job_.sized || size != sizes_.end();
    RecordedAttempt attempt{.host = host_of_[fact.worker],
                            .worker = number_of(fact.worker),
                            .start = fact.start,
                            .end = fact.end,
                            .size = size == sizes_.end() ? 1 : size->second,
                            .count = count,
                            .settles = fact.is_final(),
                            .succeeded = whole && fact.outcome == Outcome::succeeded,
                            .beaten = whole && fact.outcome == Outcome::cancelled && !fact.copy,
                            .watched = whole && count == 1};
    if (!samples.empty()) {
        for (const Sample& sample : samples.mapped()) {
            if (sample.number == fact.number)
                attempt.readings.push_back(reading_of(sample, fact.start));
        }
    }
    if (attempt.succeeded) attempt.unmitigated = (fact.end - fact.start) / count;
    // The stragglers of a run are the attempts that its policy cut short. Their progress says how
    // long they would have been.
    const bool cut_short = attempt.beaten || (whole && fact.outcome == Outcome::saved);
    if (cut_short && !attempt.readings.empty() && attempt.readings.back().progress > 0) {
        const Reading& last = attempt.readings.back();
        attempt.unmitigated = std::max(last.age / last.progress, fact.end - fact.start);
    }
    if (fact.outcome == Outcome::saved) saved_.insert(task);
    job_.attempts.push_back(std::move(attempt));
}

void JobRecorder::load_recorded(Seconds time, WorkerId worker, const HostLoad& load) {
    if (host_of_.contains(worker)) job_.loads.push_back({time, host_of_[worker], load});
}

}  // namespace gruppetto::learning
