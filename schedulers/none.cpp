#include "policies.hpp"

namespace gruppetto {
namespace {

class NoPolicy : public Policy {
public:
    void consider(const FarmState& /*state*/, Proposals& /*core*/) override {}
};

}  // namespace

PolicyInfo none_policy() {
    return {"none",
            "a plain queue: stragglers are reported and left alone",
            {},
            [](const PolicyArguments&) -> std::unique_ptr<Policy> {
                return std::make_unique<NoPolicy>();
            }};
}

}  // namespace gruppetto
