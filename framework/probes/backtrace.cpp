#include "probes/backtrace.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "base/text.hpp"

namespace gruppetto {
namespace {

struct StackFrame {
    std::string function;
    std::string place{};  // PATH:LINE

    bool operator==(const StackFrame&) const = default;
};

std::string_view last_part_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string source_place(const char* file, std::uint64_t line) {
    return file != nullptr && line > 0 ? fmt::format("{}:{}", file, line) : "";
}

// Without its parameters and its version.
std::string function_name_in(std::string_view symbol) {
    std::string name(split_once(symbol, '@').first);
    // gfortran's __MODULE_MOD_PROCEDURE
    if (const std::size_t mark = name.find("_MOD_", 2);
        name.starts_with("__") && mark != std::string::npos)
        return name.replace(mark, std::strlen("_MOD_"), "::").substr(2);
    if (!name.starts_with("_Z")) return name;
    name = boost::core::demangle(name.c_str());
    int depth = 0;
    for (std::size_t at = name.rfind(')'); at < name.size(); --at) {
        depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
        if (depth == 0) return name.substr(0, at);
    }
    return name;
}

std::string function_name_of(Dwarf_Die* function) {
    Dwarf_Attribute attribute;
    const char* name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (name == nullptr) name = dwarf_diename(function);
    return name != nullptr ? function_name_in(name) : "?";
}

std::string place_of_call(Dwarf_Die* unit, Dwarf_Die* inlined) {
    const auto number = [&](unsigned name) {
        Dwarf_Attribute attribute;
        Dwarf_Word value = 0;
        dwarf_formudata(dwarf_attr(inlined, name, &attribute), &value);
        return value;
    };
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(unit, &files, nullptr) != 0) return "";
    return source_place(dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr),
                        number(DW_AT_call_line));
}

// The functions that the compiler has inlined at the address, from the outermost on. This search
// also finds those in namespaces and lambdas, which dwarf_getscopes passes over.
std::vector<Dwarf_Die> inlined_at(Dwarf_Die* unit, Dwarf_Addr address) {
    struct Search {
        Dwarf_Addr address;
        Dwarf_Die found{};
    } search{address};
    const auto look = [](Dwarf_Die* function, void* wanted) -> int {
        auto& [at, found] = *static_cast<Search*>(wanted);
        if (dwarf_haspc(function, at) != 1) return DWARF_CB_OK;
        found = *function;
        return DWARF_CB_ABORT;
    };
    std::vector<Dwarf_Die> inlined;
    if (dwarf_getfuncs(unit, look, &search, 0) <= 0) return inlined;
    for (Dwarf_Die& scope = search.found; dwarf_child(&scope, &scope) == 0;) {
        while (dwarf_haspc(&scope, address) != 1) {
            if (dwarf_siblingof(&scope, &scope) != 0) return inlined;
        }
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) inlined.push_back(scope);
    }
    return inlined;
}

// Clang writes no index of the units by address, so each is asked.
Dwarf_Die* unit_with(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
    Dwarf_Die* unit = dwfl_module_nextcu(module, nullptr, &bias);
    while (unit != nullptr && dwarf_haspc(unit, address - bias) != 1)
        unit = dwfl_module_nextcu(module, unit, &bias);
    return unit;
}

// Where it has no name, the offset in its file is what addr2line takes.
std::string function_at(Dwfl_Module* module, Dwarf_Addr address) {
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* const name =
        dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
    if (name != nullptr && offset < symbol.st_size) return function_name_in(name);
    Dwarf_Addr bias = 0;
    const char* const file =
        dwfl_module_info(module, nullptr, &bias, nullptr, nullptr, nullptr, nullptr, nullptr);
    dwfl_module_getelf(module, &bias);
    return fmt::format("{}+{:#x}", last_part_of(file), address - bias);
}

// From the innermost on. The last is the function that holds the address.
std::vector<StackFrame> frames_at(Dwfl* process, Dwarf_Addr address) {
    Dwfl_Module* const module = dwfl_addrmodule(process, address);
    if (module == nullptr) return {StackFrame{fmt::format("{:#x}", address)}};
    std::vector<StackFrame> frames;
    std::string place;
    Dwarf_Addr bias = 0;
    if (Dwarf_Die* const unit = unit_with(module, address, bias)) {
        Dwarf_Line* const line = dwarf_getsrc_die(unit, address - bias);
        int number = 0;
        dwarf_lineno(line, &number);
        place = source_place(dwarf_linesrc(line, nullptr, nullptr), static_cast<unsigned>(number));
        for (auto inlined = inlined_at(unit, address - bias); !inlined.empty(); inlined.pop_back())
            frames.push_back({function_name_of(&inlined.back()),
                              std::exchange(place, place_of_call(unit, &inlined.back()))});
    }
    frames.push_back({function_at(module, address), place});
    return frames;
}

// One of the runner's, or of the templates through which it calls a kernel.
bool is_farms_frame(const StackFrame& frame) {
    const std::string_view name = frame.function;
    return name.substr(0, name.find('<')).find("gruppetto::") != std::string_view::npos ||
           starts_with_any(name, {"_ZN9gruppetto", "_ZZN9gruppetto", "gruppetto_detail_"}) ||
           frame.place.find("gruppetto/detail/") != std::string::npos;
}

// These call a Fortran or C kernel by its address, so they never hold its code.
bool calls_by_address(const StackFrame& frame) {
    return starts_with_any(frame.function, {"gruppetto_detail_call_", "gruppetto::call_c_kernel"});
}

// Without debug information the innermost of the farm's frames stays, as the kernel may have been
// inlined into it.
std::vector<StackFrame> kernels_frames(Dwfl* process, std::span<const std::uintptr_t> addresses) {
    std::vector<std::vector<StackFrame>> calls;
    calls.reserve(addresses.size());
    for (const std::uintptr_t address : addresses) calls.push_back(frames_at(process, address));
    while (calls.size() > 1 && is_farms_frame(calls.back().back()) &&
           is_farms_frame(calls[calls.size() - 2].back()))
        calls.pop_back();
    std::vector<StackFrame> frames;
    for (const auto& call : calls) frames.insert(frames.end(), call.begin(), call.end());
    while (frames.size() > 1 && is_farms_frame(frames.back()) &&
           (!frames.back().place.empty() || calls_by_address(frames.back())))
        frames.pop_back();
    return frames;
}

// A long name loses its template arguments.
std::string describe_frame(const StackFrame& frame) {
    constexpr std::size_t longest_name = 100;
    const bool is_shortened = frame.function.size() > longest_name && !is_farms_frame(frame);
    std::string name;
    int depth = 0;
    for (const char letter : frame.function) {
        if (letter == '>' && depth > 0) --depth;
        if (depth == 0 || !is_shortened) name += letter;
        if (letter == '<') ++depth;
    }
    name = printable(name, longest_name);
    return frame.place.empty() ? name : fmt::format("{} at {}", name, last_part_of(frame.place));
}

}  // namespace

std::string describe_calls(std::span<const std::uintptr_t> addresses, std::string maps) {
    // These look only at local files: the standard ones would also ask a debuginfod server.
    const Dwfl_Callbacks find_files{dwfl_linux_proc_find_elf, dwfl_build_id_find_debuginfo, nullptr,
                                    nullptr};
    const std::unique_ptr<Dwfl, void (*)(Dwfl*)> process(dwfl_begin(&find_files), dwfl_end);
    const std::unique_ptr<FILE, int (*)(FILE*)> lines(fmemopen(maps.data(), maps.size(), "r"),
                                                      std::fclose);
    if (!process || !lines) return "";
    dwfl_linux_proc_maps_report(process.get(), lines.get());
    dwfl_report_end(process.get(), nullptr, nullptr);

    const std::vector<StackFrame> frames = kernels_frames(process.get(), addresses);
    std::vector<std::string> calls;
    for (auto frame = frames.begin(); frame != frames.end();) {
        const auto next =
            std::find_if(frame, frames.end(), [&](const auto& other) { return other != *frame; });
        std::string& call = calls.emplace_back(describe_frame(*frame));
        if (next - frame > 1) call += fmt::format(" ({} times)", next - frame);
        frame = next;
    }
    return join(calls, " <- ");
}

}  // namespace gruppetto
