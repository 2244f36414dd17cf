#include "sim/detection.hpp"

namespace gruppetto::sim {

Detection score_detection(const std::vector<Suspect>& suspects) {
    double flags = 0;
    double found = 0;
    double missed = 0;
    double too_late = 0;
    double ages = 0;
    double missed_time = 0;
    for (const Suspect& suspect : suspects) {
        const bool flagged = suspect.flagged_at_age != never;
        if (flagged) ++flags;
        if (suspect.normal <= 0 || suspect.unmitigated <= straggler_ratio * suspect.normal)
            continue;
        if (flagged) {
            ++found;
            ages += suspect.flagged_at_age / suspect.normal;
            if (suspect.unmitigated - suspect.flagged_at_age < suspect.normal) ++too_late;
        } else {
            ++missed;
            missed_time += suspect.unmitigated / suspect.normal;
        }
    }
    const auto ratio = [](double part, double whole) { return whole > 0 ? part / whole : unknown; };
    const double stragglers = found + missed;
    return {.precision = ratio(found, flags),
            .recall = ratio(found, stragglers),
            .f1 = flags > 0 && stragglers > 0 ? 2 * found / (flags + stragglers) : unknown,
            .latency = ratio(ages, found),
            .undetected_time = ratio(missed_time, missed),
            .fake_positives = ratio(too_late, flags)};
}

}  // namespace gruppetto::sim
