#include "master/jobs/kernel_identity.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "kernels/kernel_table.hpp"

namespace gruppetto {
namespace {

std::vector<StepId> all_kernels() {
    std::vector<StepId> steps;
    for (std::uint32_t number = 1; number <= kernel_count(); ++number)
        steps.push_back(StepId{number});
    return steps;
}

// A kernel stays the same when it begins to report progress, or promises not to throw.
std::string lasting_declaration(StepId step) {
    std::string declaration = kernel_declaration(step);
    for (const std::string_view part :
         {", gruppetto::Task&", ", gruppetto::Task const&", " noexcept"}) {
        for (std::size_t at = 0; (at = declaration.find(part)) != std::string::npos;)
            declaration.erase(at, part.size());
    }
    return declaration;
}

bool is_nameless(StepId step) {
    const std::string declaration = lasting_declaration(step);
    if (declaration.empty()) return false;
    // How GCC and Clang number what has no name.
    for (const std::string_view mark : {"{lambda", "{unnamed type", "'lambda", "'unnamed", "$_"}) {
        if (declaration.find(mark) != std::string::npos) return true;
    }
    // A name that cannot be demangled may hold any of those.
    if (!declaration.starts_with("gruppetto::")) return true;
    return std::ranges::count(all_kernels(), declaration, lasting_declaration) > 1;
}

// Whether no other kernel, of this build or of the run's earlier ones, can have had this name.
bool name_suffices(StepId step, const History& past) {
    const std::string name = kernel_name(step);
    // Clang leaves a function template's arguments out.
    const bool lacks_arguments = kernel_declaration(step).find(name + '<') != std::string::npos;
    const auto is_namesake = [&](std::string_view other) { return other.starts_with(name + '#'); };
    bool had_namesake = false;
    past.replay_only<TasksAdded>(
        [&](const TasksAdded& added) { had_namesake = had_namesake || is_namesake(added.name); });
    return !lacks_arguments && name.find('#') == std::string::npos &&
           std::ranges::none_of(all_kernels(), is_namesake, kernel_name) && !had_namesake;
}

}  // namespace

KernelIdentity identify_kernel(StepId step, const History& past) {
    const std::uint64_t by_name = hash_bytes(kernel_name(step));
    const std::string declaration = lasting_declaration(step);
    // gruppetto_register refuses a name that is taken.
    if (declaration.empty()) return {by_name, std::nullopt};
    if (is_nameless(step)) {
        const auto number = static_cast<std::uint32_t>(step);
        return {hash_bytes(fmt::format("kernel {}", number), kernels_code_fingerprint()),
                std::nullopt};
    }
    return {hash_bytes(declaration),
            name_suffices(step, past) ? std::optional(by_name) : std::nullopt};
}

bool has_nameless_kernel() {
    return std::ranges::any_of(all_kernels(), is_nameless);
}

}  // namespace gruppetto
