// What attempts have printed, from its arrival until an entry for their end names it.
#pragma once

#include <map>

#include "record/journal_writer.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

class AttemptLogs {
public:
    using Extents = std::vector<OutputExtent>;

    explicit AttemptLogs(JournalWriter& journal) : journal_(journal) {}

    // `number` is the attempt's, here and below.
    OutputExtent store(const Output& output, std::uint32_t number);
    // The attempt goes on from a checkpoint, up to which its task had printed that.
    void inherit(AttemptId attempt, std::uint32_t number, const Extents& output);
    // It has printed that under the last master.
    void adopt(AttemptId attempt, const Extents& output) { unclaimed_[attempt] = output; }
    Extents so_far(AttemptId attempt) const;
    // What the attempt's tasks have printed. The rest of a batch that was cut down stays here.
    Extents claim(const AttemptFact& attempt);
    // For an attempt that has neither won nor failed: frees all but the end of each stream.
    void keep_only_tail(Extents& output);

private:
    JournalWriter& journal_;
    std::map<AttemptId, Extents> unclaimed_;
};

}  // namespace gruppetto
