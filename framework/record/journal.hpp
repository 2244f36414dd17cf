// The journal's framing. After a 16-byte header, each record is a marker, a length, a checksum and
// an Entry. The checksum is seeded with the record's offset, so after damage a reader can search
// for the next marker without being fooled by a result that looks like a record.
#pragma once

#include <functional>

#include "record/entries.hpp"

namespace gruppetto {

Bytes journal_header(std::uint32_t version = journal_version);
// `offset` is where in the file the end of `out` will lie.
void append_record(Bytes& out, std::uint64_t offset, const Entry& entry);

struct JournalScan {
    struct Damage {
        std::uint64_t offset;
        std::uint64_t size;
    };
    std::vector<Damage> damage;
    std::uint64_t sound_end = 0;  // of the last sound record; what follows was cut off or spoilt
    std::uint64_t unknown_entries = 0;  // sound, but of a kind that a later Gruppetto has added
};

// Visits the sound records in order, each with its offset. Throws UsageError for a newer format or
// another kind of file.
JournalScan scan_journal(std::string_view journal,
                         const std::function<void(const Entry&, std::uint64_t)>& visit);
// Of a record that a scan has visited. It is not checked again.
Entry entry_at(std::string_view journal, std::uint64_t offset);

}  // namespace gruppetto
