// The journal's framing. After a 16-byte header, each record is a marker, a length, a checksum and
// its content: a type byte and an entry's fields. The checksum is seeded with the record's offset,
// so after damage a reader can search for the next marker without being fooled by a result that
// looks like a record.
//
// The type byte tells the layouts of versions 1 and 2 apart, so a resume of version 1 leaves the
// old records as they are, and appends new ones.
#pragma once

#include <functional>
#include <optional>

#include "record/entries.hpp"
#include "tasks/packed_texts.hpp"

namespace gruppetto {

constexpr std::uint32_t journal_version = 2;

Bytes journal_header(std::uint32_t version = journal_version);
// `offset` is where in the file the end of `out` will lie.
void append_record(Bytes& out, std::uint64_t offset, const Entry& entry);
// The same for content that is already encoded.
void append_raw_record(Bytes& out, std::uint64_t offset, std::string_view content);

// The entries that serve one request, on their way to the journal.
class Transaction {
public:
    void add(const Entry& entry);
    std::uint64_t size() const { return contents_.count; }
    // `served` goes first, and gets its `bytes` here. `offset` is as above.
    void append_to(Bytes& out, std::uint64_t offset, RequestServed served) const;

private:
    PackedTexts contents_;
};

struct JournalScan {
    struct Damage {
        std::uint64_t offset;
        std::uint64_t size;
    };
    std::vector<Damage> damage;
    std::uint64_t sound_end = 0;  // of the last sound record; what follows was cut off or spoilt
    std::uint64_t unknown_entries = 0;  // sound, but with a type or a code from a later Gruppetto
};

// Where a record lies in the journal.
struct RecordPlace {
    std::uint64_t offset;
    std::uint64_t end;
};

// Visits the sound records in order, from the start or from the `sound_end` of an earlier scan.
// Throws UsageError for a newer format or another kind of file.
JournalScan scan_journal(std::string_view journal,
                         const std::function<void(const Entry&, RecordPlace)>& visit,
                         std::uint64_t from = 0);
// None unless a sound record starts there.
std::optional<Entry> entry_at(std::string_view journal, std::uint64_t offset);
// Reads a record that a scan has visited, without checking it again, and moves `offset` to its end.
Entry take_entry(std::string_view journal, std::uint64_t& offset);

}  // namespace gruppetto
