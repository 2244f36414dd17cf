#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "blacklist.hpp"
#include "policies.hpp"

namespace gruppetto {

PolicyInfo none_policy();
PolicyInfo iqr_policy();
PolicyInfo adaptive_policy();
PolicyInfo duration_policy();
PolicyInfo hadoop_policy();
PolicyInfo yarn_policy();
PolicyInfo spark_policy();
PolicyInfo fast_abort_policy();
PolicyInfo dynamic_policy();
PolicyInfo late_policy();
PolicyInfo clm_policy();
PolicyInfo samr_policy();
PolicyInfo mcp_policy();
PolicyInfo mantri_policy();
PolicyInfo dolly_policy();
PolicyInfo hedge_policy();
PolicyInfo oldest_policy();
PolicyInfo static_policy();
PolicyInfo hml_policy();
PolicyInfo classifier_policy();
PolicyInfo nurd_policy();
PolicyInfo wrangler_policy();
PolicyInfo priority_policy();

std::vector<PolicyInfo> all_policies() {
    return {none_policy(),    iqr_policy(),      adaptive_policy(), duration_policy(),
            hadoop_policy(),  yarn_policy(),     spark_policy(),    fast_abort_policy(),
            dynamic_policy(), late_policy(),     clm_policy(),      samr_policy(),
            mcp_policy(),     mantri_policy(),   dolly_policy(),    hedge_policy(),
            oldest_policy(),  static_policy(),   hml_policy(),      classifier_policy(),
            nurd_policy(),    wrangler_policy(), priority_policy()};
}

std::vector<PolicyParameter> common_parameters() {
    return {{"blacklist", "0", "keep a worker out after this many slow tasks in a row; 0 is never"},
            {"blacklist-for", "0", "seconds, doubling each time; 0 is ten typical tasks"}};
}

namespace {

template <class Named>
std::string names_of(const std::vector<Named>& all) {
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Named& one : all) names.emplace_back(one.name);
    return join(names, ", ");
}

PolicyArguments parse_arguments(const PolicyInfo& policy, std::string_view text) {
    std::map<std::string_view, std::string_view> values;
    std::vector<PolicyParameter> parameters = policy.parameters;
    for (const PolicyParameter& common : common_parameters()) parameters.push_back(common);
    for (const PolicyParameter& parameter : parameters) {
        values[parameter.name] = parameter.default_value;
    }
    if (text.empty()) return PolicyArguments(values);
    for (const auto& [key, value] : split_settings(text)) {
        const auto known = values.find(key);
        if (known == values.end()) {
            throw UsageError(fmt::format("policy {} has no parameter '{}'; it has {}", policy.name,
                                         printable(key), names_of(parameters)));
        }
        known->second = value;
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

ParsedPolicy parse_policy(std::string_view specification) {
    const auto [name, settings] = split_once(specification, ':');
    const std::vector<PolicyInfo> policies = all_policies();
    for (const PolicyInfo& policy : policies) {
        if (policy.name == name) return {policy, parse_arguments(policy, settings)};
    }
    throw UsageError(
        fmt::format("unknown policy '{}'; there are {}", printable(name), names_of(policies)));
}

std::unique_ptr<Policy> make_policy(std::string_view specification) {
    const auto [policy, arguments] = parse_policy(specification);
    const double faults = arguments.number("blacklist", 0, 1e6);
    const Seconds interval = arguments.number("blacklist-for", 0, 1e9);
    if (policy.needs_model && arguments.text("model").empty()) {
        throw UsageError(
            fmt::format("policy {0} needs model=FILE, which `gruppetto train {0}{1} RUN... --model "
                        "FILE` writes",
                        policy.name, policy.name == "classifier" ? ":kind=forest" : ""));
    }
    return faults > 0 ? with_blacklist(policy.make(arguments), faults, interval)
                      : policy.make(arguments);
}

// A policy checks its parameters, and its model file, as it reads them in its constructor.
void check_policy(std::string_view specification) {
    make_policy(specification);
}

}  // namespace gruppetto
