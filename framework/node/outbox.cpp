#include "node/outbox.hpp"

#include "base/clock.hpp"

namespace gruppetto {
namespace {

// What it says about the attempt's tasks, if anything.
std::optional<ToMaster> event_in(const AgentMessage& message) {
    if (const auto* completion = std::get_if<Completion>(&message)) return completion->ended;
    if (const auto* event = std::get_if<FromWorker>(&message)) return event->message;
    return std::nullopt;
}

}  // namespace

void Outbox::note(const Batch& batch) {
    if (keeps_answers_) ledger_.hold({batch.worker, batch.assign, steady_now(), batch.folder});
}

void Outbox::post(const AgentMessage& message, Lane lane) {
    const bool may_send = !awaits_go_on_ || lane == Lane::urgent;
    if (!keeps_answers_ || !is_answer(message)) {
        if (may_send) wire_.send(master, lane, encode(message));
        return;
    }
    const auto bytes = std::make_shared<const Bytes>(encode(message));
    const std::optional<ToMaster> event = event_in(message);
    ledger_.note(bytes, event ? &*event : nullptr);
    kept_bytes_ += bytes->size();
    if (may_send) wire_.send(master, lane, {}, {*bytes, bytes});
}

void Outbox::confirm(const Confirmed& confirmed) {
    if (confirmed.answers > ledger_.unconfirmed().size())
        throw DecodeError("it confirms answers that were not given");
    for (const auto& [attempt, extent] : confirmed.output) {
        const auto held = ledger_.held().find(attempt);
        if (held != ledger_.held().end()) held->second.details.output.push_back(extent);
    }
    for (std::uint64_t count = 0; count < confirmed.answers; ++count)
        kept_bytes_ -= ledger_.confirm()->size();
}

std::vector<KeptAttempt> Outbox::offer() {
    awaits_go_on_ = true;
    std::vector<KeptAttempt> attempts;
    for (auto& [id, held] : ledger_.held()) {
        const TaskRange open = held.assign.tasks;
        std::erase_if(held.details.output,
                      [&](const OutputExtent& extent) { return !open.contains(extent.task); });
        attempts.push_back({held.as_of(steady_now()), held.details});
    }
    return attempts;
}

void Outbox::go_on() {
    if (!std::exchange(awaits_go_on_, false)) return;
    for (const auto& entry : ledger_.unconfirmed())
        wire_.send(master, Lane::ordered, {}, {*entry.answer, entry.answer});
}

bool Outbox::is_full() {
    constexpr std::size_t most_unsent = 4U << 20U;
    constexpr std::size_t most_kept = 64U << 20U;
    return wire_.backlog(master) >= most_unsent || kept_bytes_ >= most_kept;
}

}  // namespace gruppetto
