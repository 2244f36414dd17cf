#include "probes/program_files.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <span>
#include <system_error>

#include "base/bash_syntax.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "probes/code_hash.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

std::uint64_t hash_file(const fs::path& path) {
    try {
        return hash_bytes(MappedFile(path).bytes());
    } catch (const std::system_error&) {
        return 0;  // executable but not readable
    }
}

std::span<const ElfW(Phdr)> segments_of(const dl_phdr_info& object) {
    return {object.dlpi_phdr, object.dlpi_phnum};
}

std::string_view build_id(const dl_phdr_info& object) {
    for (const auto& segment : segments_of(object)) {
        if (segment.p_type != PT_NOTE) continue;
        const auto padded = [&](std::size_t size) {
            const std::size_t unit = segment.p_align == 8 ? 8 : 4;
            return (size + unit - 1) / unit * unit;
        };
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
        std::string_view notes(reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr),
                               segment.p_memsz);
        for (ElfW(Nhdr) note; notes.size() >= sizeof note;) {
            std::memcpy(&note, notes.data(), sizeof note);
            const std::size_t content = padded(sizeof note + note.n_namesz);
            if (content + note.n_descsz > notes.size()) break;
            if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(content, note.n_descsz);
            notes.remove_prefix(std::min(notes.size(), padded(content + note.n_descsz)));
        }
    }
    return {};
}

bool is_executable_itself(const dl_phdr_info& object) {
    return object.dlpi_name[0] == '\0';
}

fs::path path_of(const dl_phdr_info& object) {
    return is_executable_itself(object) ? "/proc/self/exe" : object.dlpi_name;
}

std::uint64_t build_hash_of(const dl_phdr_info& object) {
    const std::string_view id = build_id(object);
    return id.empty() ? hash_file(path_of(object)) : hash_bytes(id);
}

// Reading all of a library such as MKL would slow every start, and its users do not rebuild it.
std::uint64_t code_hash_of(const dl_phdr_info& object) {
    constexpr std::uint64_t largest_library = 32U << 20U;
    std::uint64_t size = 0;
    for (const auto& segment : segments_of(object))
        size += segment.p_type == PT_LOAD ? segment.p_filesz : 0;
    const bool is_read = is_executable_itself(object) || size <= largest_library;
    return is_read ? hash_code_of(path_of(object)) : 0;
}

// The executable, and the libraries that are `wanted`.
std::vector<dl_phdr_info> loaded_objects(const auto& wanted) {
    std::vector<dl_phdr_info> objects;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* list) {
            static_cast<std::vector<dl_phdr_info>*>(list)->push_back(*object);
            return 0;
        },
        &objects);
    std::erase_if(objects, [&](const dl_phdr_info& object) {
        return !is_executable_itself(object) && !wanted(object);
    });
    return objects;
}

std::vector<dl_phdr_info> objects_with(const std::vector<const void*>& code) {
    return loaded_objects([&](const dl_phdr_info& object) {
        for (const auto& segment : segments_of(object)) {
            for (const void* address : code) {
                const auto offset = reinterpret_cast<std::uintptr_t>(address) - object.dlpi_addr;
                if (offset - segment.p_vaddr < segment.p_memsz) return true;
            }
        }
        return false;
    });
}

}  // namespace

std::vector<ProgramFile> linked_program_files() {
    const auto is_users = [](const dl_phdr_info& object) {
        const std::string_view path = object.dlpi_name;
        return path.find('/') != std::string_view::npos && !path.starts_with("/lib") &&
               !path.starts_with("/usr/lib");
    };
    std::vector<ProgramFile> files;
    for (const dl_phdr_info& object : loaded_objects(is_users)) {
        files.push_back(
            {is_executable_itself(object) ? "the program" : path_of(object).filename().string(),
             build_hash_of(object), code_hash_of(object)});
    }
    return files;
}

std::uint64_t build_fingerprint(const std::vector<const void*>& code) {
    std::uint64_t fingerprint = 0;
    for (const dl_phdr_info& object : objects_with(code))
        fingerprint = fingerprint * 31 + build_hash_of(object);
    return fingerprint;
}

std::uint64_t code_fingerprint(const std::vector<const void*>& code) {
    std::uint64_t fingerprint = 0;
    for (const dl_phdr_info& object : objects_with(code)) {
        const std::uint64_t of_code = code_hash_of(object);
        fingerprint = fingerprint * 31 + (of_code != 0 ? of_code : build_hash_of(object));
    }
    return fingerprint;
}

std::vector<ProgramFile> command_program_files(const std::vector<std::string_view>& commands,
                                               const fs::path& workdir,
                                               std::string_view search_path) {
    std::set<std::string_view> words;
    for (const std::string_view command : commands) collect_program_words(command, words);
    std::vector<ProgramFile> files;
    for (const std::string_view word : words) {
        std::vector<fs::path> places;
        if (word.find('/') == std::string_view::npos) {
            for (const std::string_view folder : split(search_path, ':')) {
                places.push_back(workdir / folder / word);
            }
        }
        places.push_back(workdir / word);
        for (const fs::path& place : places) {
            std::error_code unreachable;
            if (!fs::is_regular_file(place, unreachable)) continue;
            files.push_back({std::string(word), hash_file(place)});
            break;
        }
    }
    return files;
}

}  // namespace gruppetto
