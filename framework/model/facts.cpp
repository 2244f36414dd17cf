#include "model/facts.hpp"

#include <initializer_list>

namespace gruppetto {
namespace {

template <class Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> names) {
    const auto index = static_cast<std::size_t>(value);
    return index < names.size() ? names.begin()[index] : "unknown";
}

}  // namespace

std::string_view name_of(Outcome outcome) {
    return pick(outcome, {"succeeded", "failed", "timed_out", "cancelled", "interrupted", "lost",
                          "saved", "out_of_memory"});
}

std::string words_for(Outcome outcome) {
    std::string words(name_of(outcome));
    std::ranges::replace(words, '_', ' ');
    return words;
}

std::string_view name_of(Action action) {
    return pick(action, {"flag", "clear", "stall", "copy", "rerun", "cancel", "refuse", "silent",
                         "lost", "rejoin", "bench", "readmit", "recheck", "flag_host", "exclude",
                         "move", "alert", "leave", "restart"});
}

std::string_view name_of(Refusal refusal) {
    return pick(refusal,
                {"not_idempotent", "is_batch", "target_busy", "target_slow", "enough_attempts",
                 "deadly", "copies_failed", "no_time", "cannot_move", "no_room"});
}

std::string_view name_of(SpeedClass speed_class) {
    return pick(speed_class, {"low", "average", "high"});
}

std::string_view name_of(Measure measure) {
    return pick(measure, {"none", "points", "cpu_share"});
}

std::string_view name_of(Grounds grounds) {
    return pick(grounds, {"Im", "CPU share", "probe speed", "memory speed", "task speed"});
}

}  // namespace gruppetto
