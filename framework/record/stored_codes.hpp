// The byte that stands for each enumerator in a journal. Users keep these files, so a code never
// changes and is never used again. An enumerator without one draws a compiler warning.
#pragma once

#include "model/facts.hpp"
#include "model/host_reading.hpp"
#include "record/field_codec.hpp"

namespace gruppetto {

// clang-format off
constexpr std::uint8_t stored_code(Outcome value) {
    switch (value) {
        case Outcome::succeeded: return 0;
        case Outcome::failed: return 1;
        case Outcome::timed_out: return 2;
        case Outcome::cancelled: return 3;
        case Outcome::interrupted: return 4;
        case Outcome::lost: return 5;
        case Outcome::saved: return 6;
        case Outcome::out_of_memory: return 7;
    }
    return no_stored_code;
}

constexpr std::uint8_t stored_code(Measure value) {
    switch (value) {
        case Measure::none: return 0;
        case Measure::points: return 1;
        case Measure::cpu_share: return 2;
    }
    return no_stored_code;
}

constexpr std::uint8_t stored_code(SpeedClass value) {
    switch (value) {
        case SpeedClass::low: return 0;
        case SpeedClass::average: return 1;
        case SpeedClass::high: return 2;
    }
    return no_stored_code;
}

constexpr std::uint8_t stored_code(Action value) {
    switch (value) {
        case Action::flag: return 0;
        case Action::clear: return 1;
        case Action::stall: return 2;
        case Action::copy: return 3;
        case Action::rerun: return 4;
        case Action::cancel: return 5;
        case Action::refuse: return 6;
        case Action::silent: return 7;
        case Action::lost: return 8;
        case Action::rejoin: return 9;
        case Action::bench: return 10;
        case Action::readmit: return 11;
        case Action::recheck: return 12;
        case Action::flag_host: return 13;
        case Action::exclude: return 14;
        case Action::move: return 15;
        case Action::alert: return 16;
        case Action::leave: return 17;
        case Action::restart: return 18;
    }
    return no_stored_code;
}

constexpr std::uint8_t stored_code(Refusal value) {
    switch (value) {
        case Refusal::not_idempotent: return 0;
        case Refusal::is_batch: return 1;
        case Refusal::target_busy: return 2;
        case Refusal::target_slow: return 3;
        case Refusal::enough_attempts: return 4;
        case Refusal::deadly: return 5;
        case Refusal::copies_failed: return 6;
        case Refusal::no_time: return 7;
        case Refusal::cannot_move: return 8;
        case Refusal::no_room: return 9;
    }
    return no_stored_code;
}

constexpr std::uint8_t stored_code(EnergySource value) {
    switch (value) {
        case EnergySource::model: return 0;
        case EnergySource::rapl_packages: return 1;
        case EnergySource::rapl_platform: return 2;
        case EnergySource::cray: return 3;
        case EnergySource::nvml: return 4;
    }
    return no_stored_code;
}
// clang-format on

}  // namespace gruppetto
