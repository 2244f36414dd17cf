#pragma once

#include <string>
#include <string_view>

#include "learning/boosting.hpp"

namespace gruppetto {

// A specification under which the policy runs, and quickly.
inline std::string example_of(std::string_view policy) {
    const std::string name(policy);
    if (name == "nurd") return learning::built_with_xgboost() ? "nurd:trees=2" : "none";
    if (name == "classifier") return "classifier:model=" FORMATS "/v1-models/tree";
    const bool learns = name == "hml" || name == "wrangler" || name == "priority";
    return learns ? name + ":model=" FORMATS "/v1-models/" + name : name;
}

}  // namespace gruppetto
