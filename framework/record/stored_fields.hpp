// The journal's format: each entry's type number, and the order and stored type of its fields. The
// structs themselves may change freely.
//
// Users keep these files, so nothing here is changed, removed or used again. A new entry takes the
// next number. A new field goes at the end of its list, and in a list that version 1 had, behind
// `if (field.is_version_1()) return;`. Older entries then read as the member's default.
#pragma once

#include "record/entries.hpp"
#include "record/stored_codes.hpp"

namespace gruppetto {

// Those up to 13 were in version 1.
// clang-format off
constexpr std::uint8_t type_number(std::type_identity<SessionStarted>) { return 0; }
constexpr std::uint8_t type_number(std::type_identity<WorkerEnrolled>) { return 1; }
constexpr std::uint8_t type_number(std::type_identity<TasksAdded>) { return 2; }
constexpr std::uint8_t type_number(std::type_identity<TasksRequeued>) { return 3; }
constexpr std::uint8_t type_number(std::type_identity<AttemptEnded>) { return 4; }
constexpr std::uint8_t type_number(std::type_identity<Sample>) { return 5; }
constexpr std::uint8_t type_number(std::type_identity<Decision>) { return 6; }
constexpr std::uint8_t type_number(std::type_identity<ClockMark>) { return 7; }
constexpr std::uint8_t type_number(std::type_identity<SessionEnded>) { return 8; }
constexpr std::uint8_t type_number(std::type_identity<TaskSizes>) { return 9; }
constexpr std::uint8_t type_number(std::type_identity<FolderTakenOver>) { return 10; }
constexpr std::uint8_t type_number(std::type_identity<TaskDropped>) { return 11; }
constexpr std::uint8_t type_number(std::type_identity<HostSample>) { return 12; }
constexpr std::uint8_t type_number(std::type_identity<MasterDelay>) { return 13; }
constexpr std::uint8_t type_number(std::type_identity<WorkFolder>) { return 14; }
constexpr std::uint8_t type_number(std::type_identity<WorkerProcess>) { return 15; }
constexpr std::uint8_t type_number(std::type_identity<LeaseBound>) { return 16; }
constexpr std::uint8_t type_number(std::type_identity<ProbeSample>) { return 17; }
constexpr std::uint8_t type_number(std::type_identity<LongAttempt>) { return 18; }
constexpr std::uint8_t type_number(std::type_identity<TaskDeclared>) { return 19; }
constexpr std::uint8_t type_number(std::type_identity<TasksListed>) { return 20; }
constexpr std::uint8_t type_number(std::type_identity<TasksSkipped>) { return 21; }
constexpr std::uint8_t type_number(std::type_identity<TasksCancelled>) { return 22; }
constexpr std::uint8_t type_number(std::type_identity<RequestServed>) { return 23; }
constexpr std::uint8_t type_number(std::type_identity<RunClosed>) { return 24; }
constexpr std::uint8_t type_number(std::type_identity<OutputStored>) { return 25; }
constexpr std::uint8_t type_number(std::type_identity<AdditionsRefused>) { return 26; }
constexpr std::uint8_t type_number(std::type_identity<InputsKept>) { return 27; }
constexpr std::uint8_t type_number(std::type_identity<FolderDue>) { return 28; }
constexpr std::uint8_t type_number(std::type_identity<FolderPlaced>) { return 29; }
// clang-format on

// The parts of entries.

void stored_fields(auto& field, TaskRange& tasks) {
    field.u64(tasks.first);
    field.u64(tasks.count);
}

void stored_fields(auto& field, FolderOwner& owner) {
    field.u32(owner.session);
    field.u64(owner.attempt);
}

void stored_fields(auto& field, ProgramFile& file) {
    field.text(file.name);
    field.u64(file.hash);
    if (field.is_version_1()) return;
    field.u64(file.code_hash);
}

void stored_fields(auto& field, Usage& usage) {
    field.u64(usage.resident_bytes);
    field.f32(usage.queue_seconds);
    field.f32(usage.throttled_seconds);
    field.f32(usage.blocked_seconds);
    field.f32(usage.stopped_seconds);
    field.f32(usage.major_faults);
    field.f32(usage.disk_bytes);
}

void stored_fields(auto& field, HostLoad& load) {
    field.f32(load.cpu_use);
    field.f32(load.load);
    field.f32(load.memory_use);
    field.f32(load.disk_use);
    field.f32(load.disk_bytes_per_second);
    field.f32(load.network_bytes_per_second);
}

void stored_fields(auto& field, HostReading& reading) {
    field.f64(reading.seconds);
    field.part(reading.load);
    field.code(reading.source);
    field.f64(reading.joules);
    field.f64(reading.gpu_joules);
}

void stored_fields(auto& field, Speed& speed) {
    field.code(speed.measure);
    field.f64(speed.im);
}

void stored_fields(auto& field, Evidence& evidence) {
    field.f64(evidence.q1);
    field.f64(evidence.median);
    field.f64(evidence.q3);
    field.f64(evidence.fence);
    field.f64(evidence.value);
    if (field.is_version_1()) return;
    field.f64(evidence.confidence);
    field.u64(evidence.tasks);
}

void stored_fields(auto& field, OutputExtent& extent) {
    field.u64(extent.task);
    field.flag(extent.is_error_stream);
    field.u64(extent.offset);
    field.u32(extent.size);
    field.u64(extent.hash);
}

void stored_fields(auto& field, AttemptFact& attempt) {
    field.u64(attempt.id);
    field.part(attempt.tasks);
    field.u32(attempt.number);
    field.u32(attempt.worker);
    field.code(attempt.outcome);
    field.flag(attempt.copy);
    field.flag(attempt.failed_for_good);
    field.f64(attempt.dispatched);
    field.f64(attempt.start);
    field.f64(attempt.end);
    field.f64(attempt.cpu_seconds);
    field.part(attempt.usage);
    if (field.is_version_1()) return;
    field.f64(attempt.kept_seconds);
    field.u64(attempt.peak_bytes);
    field.u64(attempt.memory_limit);
    field.u32(attempt.cpus);
}

// The entries.

void stored_fields(auto& field, SessionStarted& started) {
    field.u32(started.session);
    field.f64(started.time);
    field.f64(started.unix_time);
    field.text(started.gruppetto_version);
    field.flag(started.kernels);
    field.text(started.policy);
    field.flag(started.idempotent);
    field.f64(started.idle_watts);
    field.f64(started.peak_watts);
    field.text(started.master_host);
    field.parts(started.program);
    field.text(started.slurm_job);
    field.text(started.slurm_nodes);
    field.u32(started.slurm_restarts);
    field.flag(started.requeued);
    if (field.is_version_1()) return;
    field.text(started.campaign);
    field.text(started.options);
    field.flag(started.has_seed);
    field.u64(started.seed);
}

void stored_fields(auto& field, WorkerEnrolled& enrolled) {
    field.u32(enrolled.worker);
    field.text(enrolled.host);
    field.text(enrolled.cpu_set);
    field.u32(enrolled.host_cpus);
    if (field.is_version_1()) return;
    field.f64(enrolled.joined_at);
}

void stored_fields(auto& field, TasksAdded& added) {
    field.u64(added.first);
    field.text(added.identities);
    field.text(added.name);
    field.u32(added.result_size);
    if (field.is_version_1()) return;
    field.u32(added.block);
}

void stored_fields(auto& field, TasksRequeued& requeued) {
    field.parts(requeued.ranges);
}

void stored_fields(auto& field, AttemptEnded& ended) {
    field.u32(ended.session);
    field.part(ended.attempt);
    field.text(ended.origin);
    field.text(ended.cause);
    field.parts(ended.output);
    field.text(ended.results);
    if (field.is_version_1()) return;
    field.i32(ended.exit_code);
    field.text(ended.input);
}

void stored_fields(auto& field, Sample& sample) {
    field.f64(sample.time);
    field.u64(sample.task);
    field.u32(sample.number);
    field.u32(sample.worker);
    field.f64(sample.done);
    field.f64(sample.total);
    field.part(sample.speed);
    field.code(sample.speed_class);
    field.f64(sample.cpu_seconds);
    field.part(sample.usage);
}

void stored_fields(auto& field, Decision& decision) {
    field.f64(decision.time);
    field.code(decision.action);
    field.u32(decision.worker);
    field.text(decision.reason);
    field.u64(decision.task);
    field.u32(decision.target);
    field.part(decision.evidence);
    field.f64(decision.expected_seconds);
    if (field.is_version_1()) return;
    field.code(decision.refusal);
    field.optional_code(decision.proposed);
}

void stored_fields(auto& field, ClockMark& mark) {
    field.f64(mark.time);
}

void stored_fields(auto& field, SessionEnded& ended) {
    field.f64(ended.time);
    field.flag(ended.complete);
    if (field.is_version_1()) return;
    field.flag(ended.hands_over);
}

void stored_fields(auto& field, TaskSizes& declared) {
    field.u64(declared.first);
    field.f64s(declared.sizes);
}

void stored_fields(auto& field, FolderTakenOver& taken) {
    field.part(taken.attempt);
    field.part(taken.folder);
}

void stored_fields(auto& field, TaskDropped& cancelled) {
    field.u64(cancelled.task);
}

void stored_fields(auto& field, HostSample& sample) {
    field.f64(sample.time);
    field.u32(sample.worker);
    field.part(sample.reading);
}

void stored_fields(auto& field, MasterDelay& delay) {
    field.f64(delay.time);
    field.f64(delay.seconds);
}

void stored_fields(auto& field, WorkFolder& place) {
    field.text(place.workdir);
    field.text(place.run_folder);
    field.u64(place.first_new_task);
}

void stored_fields(auto& field, WorkerProcess& process) {
    field.u32(process.worker);
    field.text(process.pid_space);
    field.i32(process.pid);
    field.u64(process.birth);
    field.u32(process.earlier_session);
    field.u32(process.earlier_worker);
}

void stored_fields(auto& field, LeaseBound& bound) {
    field.f64(bound.seconds);
    field.f64(bound.young_seconds);
}

void stored_fields(auto& field, LongAttempt& attempt) {
    field.u32(attempt.worker);
    field.part(attempt.tasks);
}

void stored_fields(auto& field, ProbeSample& sample) {
    field.f64(sample.time);
    field.u32(sample.worker);
    field.f64(sample.probe.cpu);
    field.f64(sample.probe.memory);
    field.f64(sample.probe.cpu_share);
    field.f64(sample.probe.cycles);
    field.f64(sample.probe.instructions);
    field.flag(sample.host_is_loaded);
}

void stored_fields(auto& field, TaskDeclared& declared) {
    field.u64(declared.task);
    field.text(declared.name);
    field.text(declared.attributes);
    field.parts(declared.parents);
    field.u64(declared.parents_as);
}

void stored_fields(auto& field, TasksListed& listed) {
    field.parts(listed.ranges);
    field.u64(listed.first_unlisted);
}

void stored_fields(auto& field, TasksSkipped& skipped) {
    field.parts(skipped.ranges);
}

void stored_fields(auto& field, TasksCancelled& cancelled) {
    field.parts(cancelled.ranges);
}

void stored_fields(auto& field, RequestServed& served) {
    field.text(served.id);
    field.parts(served.tasks);
    field.u64(served.bytes);
}

void stored_fields(auto& field, RunClosed& closed) {
    field.flag(closed.is_ahead);
}

void stored_fields(auto& field, OutputStored& stored) {
    field.u32(stored.number);
    field.parts(stored.output);
}

void stored_fields(auto& field, AdditionsRefused& refused) {
    field.u64(refused.task);
    field.text(refused.sentence);
}

void stored_fields(auto& field, InputsKept& kept) {
    field.part(kept.tasks);
    field.text(kept.kernel);
    field.text(kept.input_type);
    field.text(kept.result_type);
    field.u32(kept.input_size);
    field.u32(kept.result_size);
    field.text(kept.inputs);
}

void stored_fields(auto& field, FolderDue& due) {
    field.u64(due.task);
}

void stored_fields(auto& field, FolderPlaced& placed) {
    field.u64(placed.task);
    field.flag(placed.is_published);
}

}  // namespace gruppetto
