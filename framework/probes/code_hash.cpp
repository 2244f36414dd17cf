#include "probes/code_hash.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <memory>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"

namespace gruppetto {
namespace {

std::string_view linkers_string(Elf* elf, const GElf_Shdr& user, std::size_t offset) {
    const char* const text = elf_strptr(elf, user.sh_link, offset);
    return text != nullptr ? text : "";
}

// The linker's strings include the search path, which may name the build folder. So the next two
// tables count with the strings that they refer to, and not with the places of those.
Bytes linked_symbols(Elf* elf, const GElf_Shdr& header, Elf_Data* table) {
    Bytes bytes;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index)
        Encoder{bytes}(linkers_string(elf, header, symbol.st_name), symbol.st_value);
    return bytes;
}

Bytes needed_libraries(Elf* elf, const GElf_Shdr& header, Elf_Data* table) {
    Bytes bytes;
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(table, index, &entry) != nullptr; ++index) {
        if (entry.d_tag == DT_NEEDED) Encoder{bytes}(linkers_string(elf, header, entry.d_un.d_val));
    }
    return bytes;
}

struct Section {
    Elf_Scn* content = nullptr;
    GElf_Shdr header{};
    std::string_view name{};

    std::string_view bytes() const {
        const Elf_Data* const data = elf_rawdata(content, nullptr);
        if (data == nullptr) return {};
        return {static_cast<const char*>(data->d_buf), data->d_size};
    }
};

// None if their table cannot be read.
std::vector<Section> loaded_sections(Elf* elf) {
    std::vector<Section> sections;
    std::size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Section each; (each.content = elf_nextscn(elf, each.content)) != nullptr;) {
        if (gelf_getshdr(each.content, &each.header) == nullptr) return {};
        const char* const name = elf_strptr(elf, names, each.header.sh_name);
        each.name = name != nullptr ? name : "";
        if ((each.header.sh_flags & SHF_ALLOC) != 0) sections.push_back(each);
    }
    return sections;
}

// The place of the byte after a ULEB128 number at `at`, plus that number.
std::size_t follow_offset(std::string_view bytes, std::size_t at) {
    std::size_t offset = 0;
    for (unsigned shift = 0; at < bytes.size() && shift < 32; shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes[at++]);
        offset |= std::size_t{byte & 0x7FU} << shift;
        if (byte < 0x80) break;
    }
    return at + offset;
}

// The table of catch clauses follows the unwind tables, and moves when those grow. It gives each
// caught type as the distance to a pointer in .data, so these words count with their targets.
Bytes catch_clauses(const Section& table, const std::vector<Section>& all) {
    // A function's entry begins so if it has such words. The offset of their end follows.
    constexpr std::string_view start = "\xFF\x9B";
    const std::string_view bytes = table.bytes();
    Bytes placed(bytes);
    const auto data = std::ranges::find(all, ".data", &Section::name);
    if (data == all.end()) return placed;
    for (auto entry = bytes.find(start); entry != Bytes::npos;
         entry = bytes.find(start, entry + 1)) {
        std::int32_t distance = 0;
        std::size_t at = follow_offset(bytes, entry + start.size());
        while (at <= bytes.size() && at > entry + sizeof distance) {
            at -= sizeof distance;
            std::memcpy(&distance, &bytes[at], sizeof distance);
            if (distance == 0) continue;  // catch (...)
            const GElf_Addr in_data =
                table.header.sh_addr + at + static_cast<GElf_Addr>(distance) - data->header.sh_addr;
            if (in_data >= data->header.sh_size) break;
            const auto target = static_cast<std::uint32_t>(in_data + 1);
            std::memcpy(&placed[at], &target, sizeof target);
        }
    }
    return placed;
}

std::uint64_t hash_section(Elf* elf, const Section& section, const std::vector<Section>& all,
                           std::uint64_t seed) {
    // The unwind tables follow from the code, and Clang's -g adds to them.
    if (section.name.starts_with(".eh_frame")) return seed;
    if (section.name == ".gcc_except_table") return hash_bytes(catch_clauses(section, all), seed);
    const GElf_Shdr& header = section.header;
    switch (header.sh_type) {
        case SHT_STRTAB:
        case SHT_GNU_verneed:
        case SHT_GNU_verdef:
            return seed;
        case SHT_DYNSYM:
            return hash_bytes(linked_symbols(elf, header, elf_getdata(section.content, nullptr)),
                              seed);
        case SHT_DYNAMIC:
            return hash_bytes(needed_libraries(elf, header, elf_getdata(section.content, nullptr)),
                              seed);
        case SHT_NOTE:  // the build id is one, and is a hash of the debug information too
        case SHT_NOBITS:
            return hash_bytes(encode(header.sh_size), seed);
        default:
            return hash_bytes(section.bytes(), seed);
    }
}

}  // namespace

std::uint64_t hash_code_of(const std::filesystem::path& file) {
    const Fd opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(opened.get(), ELF_C_READ_MMAP, nullptr),
                                                  elf_end);
    const std::vector<Section> sections = loaded_sections(elf.get());
    std::uint64_t hash = 0;
    for (const Section& section : sections) hash = hash_section(elf.get(), section, sections, hash);
    return hash;
}

}  // namespace gruppetto
