#include "record/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "record/stored_fields.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view magic = "GRUPPJNL";
constexpr std::string_view marker = "\xF7GR\x9D";
constexpr std::size_t header_size = 16;
constexpr std::size_t record_header_size = 16;
constexpr unsigned version_2_bit = 0x80;  // of the type byte; the rest is the type number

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

template <class... Types>
constexpr bool has_sound_type_numbers(std::type_identity<std::variant<Types...>> /*entry*/) {
    std::array numbers{type_number(std::type_identity<Types>{})...};
    std::sort(numbers.begin(), numbers.end());
    return std::adjacent_find(numbers.begin(), numbers.end()) == numbers.end() &&
           numbers.back() < version_2_bit;
}
static_assert(has_sound_type_numbers(std::type_identity<Entry>{}));

template <class... Types>
void read_content(std::string_view content, std::variant<Types...>& entry) {
    if (content.empty()) throw DecodeError("a record is empty");
    const unsigned type_byte = static_cast<std::uint8_t>(content[0]);
    FieldReader reader(content.substr(1),
                       (type_byte & version_2_bit) != 0 ? Layout::version_2 : Layout::version_1);
    const auto read_if_its_type = [&]<class Type>(std::type_identity<Type> type) {
        if (type_number(type) != (type_byte & ~version_2_bit)) return false;
        reader.whole(entry.template emplace<Type>());
        return true;
    };
    if (!(read_if_its_type(std::type_identity<Types>{}) || ...))
        throw DecodeError("an entry has an unknown type");
}

bool read_if_known(std::string_view content, Entry& entry) {
    try {
        read_content(content, entry);
        return true;
    } catch (const DecodeError&) {
        return false;
    }
}

void append_framed(Bytes& out, std::uint64_t offset, const auto& fill) {
    const std::size_t start = out.size();
    out.append(marker).resize(start + record_header_size);
    fill();
    const std::string_view content = std::string_view(out).substr(start + record_header_size);
    const auto length = static_cast<std::uint32_t>(content.size());
    if (length != content.size()) {
        out.resize(start);
        throw std::length_error("an entry of the journal is over 4 GiB");
    }
    const std::uint64_t checksum = hash_bytes(content, offset);
    std::memcpy(&out[start + marker.size()], &length, sizeof length);
    std::memcpy(&out[start + marker.size() + sizeof length], &checksum, sizeof checksum);
}

void append_content(Bytes& out, const Entry& entry) {
    const auto append = [&]<class Type>(const Type& fields) {
        out.push_back(static_cast<char>(version_2_bit | type_number(std::type_identity<Type>{})));
        FieldWriter(out, Layout::version_2).whole(fields);
    };
    std::visit(append, entry);
}

}  // namespace

Bytes journal_header(std::uint32_t version) {
    Bytes header(magic);
    Encoder{header}(version, ~version);
    return header;
}

void append_record(Bytes& out, std::uint64_t offset, const Entry& entry) {
    append_framed(out, offset, [&] { append_content(out, entry); });
}

void append_raw_record(Bytes& out, std::uint64_t offset, std::string_view content) {
    append_framed(out, offset, [&] { out += content; });
}

void Transaction::add(const Entry& entry) {
    detail::ItemFormat{}.append(contents_.block, [&](Bytes& out) { append_content(out, entry); });
    ++contents_.count;
}

void Transaction::append_to(Bytes& out, std::uint64_t offset, RequestServed served) const {
    const std::uint64_t base = offset - out.size();
    served.bytes =
        contents_.block.size() + contents_.count * (record_header_size - PackedTexts::overhead);
    append_record(out, offset, served);
    for (std::string_view rest = contents_.block; !rest.empty();)
        append_raw_record(out, base + out.size(), detail::ItemFormat{}.take(rest));
}

std::optional<Entry> entry_at(std::string_view journal, std::uint64_t offset) {
    const auto content = offset < journal.size() ? read_record(journal, offset) : std::nullopt;
    Entry entry;
    return content && read_if_known(*content, entry) ? std::optional(entry) : std::nullopt;
}

Entry take_entry(std::string_view journal, std::uint64_t& offset) {
    std::uint32_t length = 0;
    Decoder(journal.substr(offset + marker.size()))(length);
    Entry entry;
    read_content(journal.substr(offset + record_header_size, length), entry);
    offset += record_header_size + length;
    return entry;
}

JournalScan scan_journal(std::string_view journal,
                         const std::function<void(const Entry&, RecordPlace)>& visit,
                         std::uint64_t from) {
    refuse_newer_format(journal);
    JournalScan scan;
    bool is_cut_in_header = false;
    for (std::uint32_t version = 1; version <= journal_version; ++version) {
        const Bytes header = journal_header(version);
        if (journal.starts_with(header)) scan.sound_end = header_size;
        is_cut_in_header = is_cut_in_header || header.starts_with(journal);
    }
    scan.sound_end = std::max(scan.sound_end, from);
    Entry entry;
    for (std::size_t offset = std::max(header_size, from); offset < journal.size();) {
        const auto content = read_record(journal, offset);
        if (!content) {
            offset = journal.find(marker, offset + 1);
            continue;
        }
        const std::uint64_t end = offset + record_header_size + content->size();
        const bool is_known = read_if_known(*content, entry);
        const auto* const served = is_known ? std::get_if<RequestServed>(&entry) : nullptr;
        if (served != nullptr && served->bytes > journal.size() - end) break;
        if (offset > scan.sound_end)
            scan.damage.push_back({scan.sound_end, offset - scan.sound_end});
        scan.sound_end = end;
        if (is_known) {
            visit(entry, {offset, scan.sound_end});
        } else {
            ++scan.unknown_entries;
        }
        offset = scan.sound_end;
    }
    if (scan.sound_end == 0 && !is_cut_in_header) {
        throw UsageError("its file `journal` is no Gruppetto journal");
    }
    return scan;
}

}  // namespace gruppetto
