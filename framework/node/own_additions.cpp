#include "node/own_additions.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "record/requests.hpp"

namespace gruppetto {
namespace {

// Checkpoints store this. A state without additions is kept as it is.
constexpr std::string_view mark_of_additions = "\xF7GRUPPETTO-ADDITIONS-1\x9D";

}  // namespace

std::optional<std::string_view> OwnAdditions::begin(std::optional<std::string_view> state) {
    if (!state || !state->starts_with(mark_of_additions)) return state;
    std::string_view pieces;
    Remainder own;
    Decoder(state->substr(mark_of_additions.size()))(pieces, own);
    write_all(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC).get(), pieces, path_);
    return own;
}

Bytes OwnAdditions::wrap(Bytes state, Seconds age) const {
    // A file's time lags the clock by up to a tick of the kernel.
    constexpr Seconds tick = 0.01;
    const double written_at = read_clock(CLOCK_REALTIME) - age + tick;
    Bytes pieces = try_read_file(path_).value_or("");
    try {
        for (const OwnAddition& addition : unseal_additions(std::exchange(pieces, {}))) {
            if (addition.unix_time <= written_at) pieces += seal_addition(addition);
        }
    } catch (const DecodeError&) {
        pieces = try_read_file(path_).value_or("");  // the master reports it
    }
    if (pieces.empty()) return state;
    return Bytes(mark_of_additions).append(encode(pieces)).append(state);
}

Bytes OwnAdditions::take() {
    std::optional<Bytes> pieces = try_read_file(path_);
    if (!pieces) return {};
    unlink(path_.c_str());
    return std::move(*pieces);
}

}  // namespace gruppetto
