#include "kernels/kernel_table.hpp"

#include <fmt/format.h>

#include <boost/core/demangle.hpp>
#include <deque>
#include <gruppetto/detail/kernel.hpp>
#include <map>
#include <mutex>

#include "probes/program_files.hpp"

namespace gruppetto {
namespace {

// Never destroyed: it is filled before main, and the master's thread still reads it while statics
// are destroyed.
std::deque<detail::KernelEntry>& table() {
    static auto* const entries = new std::deque<detail::KernelEntry>;
    return *entries;
}

std::map<StepId, const std::type_info*>& tags() {
    static auto* const by_step = new std::map<StepId, const std::type_info*>;
    return *by_step;
}

struct InterpretedSteps {
    Interpreter interpreter;
    std::mutex mutex{};
    std::vector<std::string> names{};
};

InterpretedSteps* interpreted = nullptr;

// GCC writes "... [with auto kernel = NAME; ...]", and Clang "... [kernel = &NAME]".
std::string_view name_of_entry(const detail::KernelEntry& entry) {
    const std::string_view signature = entry.signature;
    if (entry.untyped != nullptr) return signature;
    constexpr std::string_view label = "kernel = ";
    std::string_view name = signature.substr(signature.find(label) + label.size());
    name = name.substr(0, std::min(name.find(';'), name.rfind(']')));
    for (const std::string_view noise : {"&", "{anonymous}::", "(anonymous namespace)::"}) {
        if (name.starts_with(noise)) name.remove_prefix(noise.size());
    }
    return name;
}

std::vector<const void*> addresses_of_kernels() {
    std::vector<const void*> code{reinterpret_cast<const void*>(&kernels_fingerprint)};
    for (const detail::KernelEntry& entry : table()) {
        code.push_back(entry.untyped != nullptr ? entry.untyped
                                                : reinterpret_cast<const void*>(entry.call));
    }
    return code;
}

}  // namespace

std::uint32_t detail::register_kernel(const KernelEntry& entry) {
    table().push_back(entry);
    return static_cast<std::uint32_t>(table().size());
}

std::uint32_t detail::register_kernel(const KernelEntry& entry, const std::type_info& tag) {
    const std::uint32_t number = register_kernel(entry);
    tags()[StepId{number}] = &tag;
    return number;
}

std::uint32_t kernel_count() {
    return static_cast<std::uint32_t>(table().size());
}

std::string kernel_declaration(StepId step) {
    const auto tag = tags().find(step);
    return tag == tags().end() ? "" : boost::core::demangle(tag->second->name());
}

const detail::KernelEntry& kernel_entry(StepId step) {
    if (interpreted != nullptr) return interpreted->interpreter.entry;
    const std::size_t index = static_cast<std::size_t>(step) - 1;
    if (index >= table().size()) {
        throw std::runtime_error("the kernel is in a library that was loaded after Farm was made");
    }
    return table()[index];
}

std::string kernel_name(StepId step) {
    if (interpreted != nullptr) {
        const std::lock_guard lock(interpreted->mutex);
        return interpreted->names.at(index_of(step) - 1);
    }
    const detail::KernelEntry& wanted = kernel_entry(step);
    const std::string_view name = name_of_entry(wanted);
    int ordinal = 1;
    for (auto entry = table().begin(); &*entry != &wanted; ++entry) {
        if (name_of_entry(*entry) == name) ++ordinal;
    }
    return ordinal == 1 ? std::string(name) : fmt::format("{}#{}", name, ordinal);
}

std::uint64_t kernels_fingerprint() {
    return build_fingerprint(addresses_of_kernels());
}

std::uint64_t kernels_code_fingerprint() {
    return code_fingerprint(addresses_of_kernels());
}

void use_interpreter(const Interpreter& interpreter) {
    interpreted = new InterpretedSteps{interpreter};
}

const Interpreter* interpreter() {
    return interpreted != nullptr ? &interpreted->interpreter : nullptr;
}

StepId add_interpreted_step(std::string name) {
    const std::lock_guard lock(interpreted->mutex);
    interpreted->names.push_back(std::move(name));
    return StepId{static_cast<std::uint32_t>(interpreted->names.size())};
}

}  // namespace gruppetto
