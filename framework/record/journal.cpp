#include "record/journal.hpp"

#include <fmt/core.h>

#include <optional>

#include "base/errors.hpp"
#include "base/hash.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view magic = "GRUPPJNL";
constexpr std::string_view marker = "\xF7GR\x9D";
constexpr std::size_t header_size = 16;
constexpr std::size_t record_header_size = 16;

void refuse_newer_format(std::string_view journal) {
    if (journal.size() < header_size || !journal.starts_with(magic)) return;
    std::uint32_t version = 0;
    std::uint32_t complement = 0;
    Decoder(journal.substr(magic.size()))(version, complement);
    if (version == ~complement && version > journal_version) {
        throw UsageError(fmt::format(
            "its journal has format {}, from a newer Gruppetto; this one reads up to {}", version,
            journal_version));
    }
}

// The record's content, if a sound one starts at `offset`.
std::optional<std::string_view> read_record(std::string_view journal, std::size_t offset) {
    const std::string_view rest = journal.substr(offset);
    if (rest.size() < record_header_size || !rest.starts_with(marker)) return std::nullopt;
    std::uint32_t length = 0;
    std::uint64_t checksum = 0;
    Decoder(rest.substr(marker.size()))(length, checksum);
    const std::string_view content = rest.substr(record_header_size, length);
    if (content.size() != length || hash_bytes(content, offset) != checksum) return std::nullopt;
    return content;
}

std::optional<Entry> known_entry(std::string_view content) {
    try {
        return decode<Entry>(content);
    } catch (const DecodeError&) {
        return std::nullopt;
    }
}

}  // namespace

Bytes journal_header(std::uint32_t version) {
    Bytes header(magic);
    Encoder{header}(version, ~version);
    return header;
}

void append_record(Bytes& out, std::uint64_t offset, const Entry& entry) {
    const std::size_t start = out.size();
    out.resize(start + record_header_size);
    Encoder{out}(entry);
    const std::string_view content = std::string_view(out).substr(start + record_header_size);
    Bytes header(marker);
    Encoder{header}(static_cast<std::uint32_t>(content.size()), hash_bytes(content, offset));
    out.replace(start, record_header_size, header);
}

Entry entry_at(std::string_view journal, std::uint64_t offset) {
    Entry entry;
    Decoder(journal.substr(offset + record_header_size))(entry);
    return entry;
}

JournalScan scan_journal(std::string_view journal,
                         const std::function<void(const Entry&, std::uint64_t)>& visit) {
    refuse_newer_format(journal);
    JournalScan scan;
    bool is_cut_in_header = false;
    for (std::uint32_t version = 1; version <= journal_version; ++version) {
        const Bytes header = journal_header(version);
        if (journal.starts_with(header)) scan.sound_end = header_size;
        is_cut_in_header = is_cut_in_header || header.starts_with(journal);
    }
    for (std::size_t offset = header_size; offset < journal.size();) {
        const auto content = read_record(journal, offset);
        if (!content) {
            offset = journal.find(marker, offset + 1);
            continue;
        }
        if (offset > scan.sound_end)
            scan.damage.push_back({scan.sound_end, offset - scan.sound_end});
        if (const auto entry = known_entry(*content)) {
            visit(*entry, offset);
        } else {
            ++scan.unknown_entries;
        }
        scan.sound_end = offset += record_header_size + content->size();
    }
    if (scan.sound_end == 0 && !is_cut_in_header) {
        throw UsageError("its file `journal` is no Gruppetto journal");
    }
    return scan;
}

}  // namespace gruppetto
