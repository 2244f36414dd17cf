// gruppetto policies: the policies, from their own declarations.
#include "policies.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

std::string listed(const std::vector<PolicyParameter>& parameters) {
    std::string text;
    for (const PolicyParameter& parameter : parameters) {
        text += fmt::format("    {:18}{}\n",
                            fmt::format("{}={}", parameter.name, parameter.default_value),
                            parameter.description);
    }
    return text;
}

}  // namespace

int policies_verb(const Arguments& arguments) {
    CommandLine line(
        "Usage: gruppetto policies\n\nLists what --policy NAME[:KEY=VALUE,...] takes, with the "
        "defaults.");
    if (!line.parse(arguments).empty()) throw UsageError("usage: gruppetto policies");
    std::string text;
    for (const PolicyInfo& policy : all_policies()) {
        text +=
            fmt::format("{:12}{}\n{}", policy.name, policy.description, listed(policy.parameters));
    }
    write_all(STDOUT_FILENO, text + "\n  Every policy also takes:\n" + listed(common_parameters()),
              "standard output");
    return exit_code::success;
}

}  // namespace gruppetto
