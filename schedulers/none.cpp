#include "policies.hpp"

namespace gruppetto {

PolicyInfo none_policy() {
    return {"none",
            "a plain queue: stragglers are reported and left alone",
            {},
            [](const PolicyArguments&) { return std::make_unique<Policy>(); }};
}

}  // namespace gruppetto
