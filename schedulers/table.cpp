#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "policies.hpp"

namespace gruppetto {

PolicyInfo none_policy();
PolicyInfo iqr_policy();

std::vector<PolicyInfo> all_policies() {
    return {none_policy(), iqr_policy()};
}

namespace {

template <class Named>
std::string names_of(const std::vector<Named>& all) {
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Named& one : all) names.emplace_back(one.name);
    return names.empty() ? "none" : join(names, ", ");
}

PolicyArguments parse_arguments(const PolicyInfo& policy, std::string_view text) {
    std::map<std::string_view, std::string_view> values;
    for (const PolicyParameter& parameter : policy.parameters) {
        values[parameter.name] = parameter.default_value;
    }
    if (text.empty()) return PolicyArguments(values);
    for (const std::string_view setting : split(text, ',')) {
        const auto equals = setting.find('=');
        const auto known = values.find(setting.substr(0, equals));
        if (known == values.end()) {
            throw UsageError(fmt::format("policy {} has no parameter '{}'; it has {}", policy.name,
                                         printable(setting.substr(0, equals)),
                                         names_of(policy.parameters)));
        }
        known->second = equals == std::string_view::npos ? "" : setting.substr(equals + 1);
    }
    return PolicyArguments(values);
}

}  // namespace

double PolicyArguments::number(std::string_view name, double least, double most) const {
    const auto value = parse_number(values_.at(name));
    if (!value || *value < least || *value > most) {
        throw UsageError(fmt::format("policy parameter {} takes a number from {} to {}, not '{}'",
                                     name, least, most, printable(values_.at(name))));
    }
    return *value;
}

std::string_view PolicyArguments::choice(std::string_view name,
                                         const std::vector<std::string>& choices) const {
    const std::string_view value = values_.at(name);
    if (std::find(choices.begin(), choices.end(), value) == choices.end()) {
        throw UsageError(fmt::format("policy parameter {} takes {}, not '{}'", name,
                                     join(choices, " or "), printable(value)));
    }
    return value;
}

std::unique_ptr<Policy> make_policy(std::string_view specification) {
    const auto colon = specification.find(':');
    const std::string_view name = specification.substr(0, colon);
    const std::vector<PolicyInfo> policies = all_policies();
    for (const PolicyInfo& policy : policies) {
        if (policy.name != name) continue;
        return policy.make(parse_arguments(
            policy, colon == std::string_view::npos ? "" : specification.substr(colon + 1)));
    }
    throw UsageError(
        fmt::format("unknown policy '{}'; there are {}", printable(name), names_of(policies)));
}

}  // namespace gruppetto
