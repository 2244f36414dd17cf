// The journal's framing. After a 16-byte header, each record is a marker, a length, a checksum and
// an Entry. The checksum is seeded with the record's offset, so after damage a reader can search
// for the next marker without being fooled by a result that looks like a record.
#pragma once

#include <functional>

#include "record/entries.hpp"

namespace gruppetto {

Bytes journal_header();
// `offset` is where in the file the end of `out` will lie.
void append_record(Bytes& out, std::uint64_t offset, const Entry& entry);

struct JournalScan {
    struct Damage {
        std::uint64_t offset;
        std::uint64_t size;
    };
    std::vector<Damage> damage;
    std::uint64_t sound_end = 0;  // of the last sound record; what follows was cut off or spoilt
};

// Visits the sound records in order. Throws UsageError for a newer format or another kind of file.
JournalScan scan_journal(std::string_view journal, const std::function<void(const Entry&)>& visit);

}  // namespace gruppetto
