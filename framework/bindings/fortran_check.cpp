#include "bindings/fortran_check.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "bindings/fortran_signature.hpp"
#include "bindings/untyped_kernel.hpp"

namespace gruppetto {
namespace {

const FortranSignature& cached_signature(gruppetto_kernel kernel, const std::string& name) {
    static std::mutex mutex;
    static auto* const by_name = new std::map<std::string, FortranSignature>;
    const std::lock_guard lock(mutex);
    if (const auto known = by_name->find(name); known != by_name->end()) return known->second;
    const auto signature = read_signature(reinterpret_cast<const void*>(kernel));
    if (!signature) {
        say(
            fmt::format("the arguments of kernel '{}' are not checked, as it has no debug "
                        "information; compile it with -g",
                        printable(name)));
    }
    return (*by_name)[name] = signature.value_or(FortranSignature{});
}

// The rest of a sentence that starts with the kernel, or empty if all is well.
std::string mismatch_of(const FortranDummy& dummy, std::string_view role,
                        const FortranType& given) {
    if (!dummy.obstacle.empty())
        return fmt::format("cannot take its {} `{}`, which {}", role, dummy.name, dummy.obstacle);
    if (dummy.type.base == FortranType::Base::other || fits(given, dummy.type)) return "";
    return fmt::format("declares its {} `{}` as {}, but gets {}", role, dummy.name,
                       declaration_of(dummy.type), declaration_of(given));
}

bool can_be_status(const FortranDummy& dummy) {
    const FortranType& type = dummy.type;
    return dummy.obstacle.empty() && type.base == FortranType::Base::integer &&
           type.element_size <= sizeof(std::int64_t) && type.bytes() == type.element_size;
}

std::string first_mismatch(const FortranSignature& signature, const FortranValues& values) {
    const std::vector<FortranDummy>& dummies = signature.dummies;
    if (signature.is_function || dummies.size() > 4)
        return "must be a subroutine(input, result, status, shared), or leave off the last ones";
    if (dummies.size() > 2 && !can_be_status(dummies[2]))
        return fmt::format("must take an integer status third, and not `{}`", dummies[2].name);
    std::string mismatch;
    if (!dummies.empty()) mismatch = mismatch_of(dummies[0], "input", values.input);
    if (mismatch.empty() && dummies.size() > 1)
        mismatch = mismatch_of(dummies[1], "result", values.result);
    if (mismatch.empty() && dummies.size() > 3 && values.shared)
        mismatch = mismatch_of(dummies[3], "shared argument", *values.shared);
    return mismatch;
}

}  // namespace

CheckedCall check_against_kernel(std::string_view call, gruppetto_kernel kernel,
                                 const FortranValues& values) {
    const std::string& name = registered_name(call, kernel);
    // Another compiler than gfortran gives no types.
    if (values.input.base == FortranType::Base::other ||
        values.result.base == FortranType::Base::other)
        return {};
    const FortranSignature& signature = cached_signature(kernel, name);
    if (const std::string mismatch = first_mismatch(signature, values); !mismatch.empty())
        throw UsageError(fmt::format("{}: kernel '{}' {}", call, printable(name), mismatch));
    const std::vector<FortranDummy>& dummies = signature.dummies;
    CheckedCall checked;
    if (!dummies.empty()) checked.input_padding = &dummies[0].padding;
    if (dummies.size() < 4) return checked;
    checked.shared_padding = &dummies[3].padding;
    // Debug information does not say whether an argument is optional.
    if (!values.shared) {
        checked.doubt =
            fmt::format("; note that {} gave nothing for the kernel's shared argument `{}`", call,
                        dummies[3].name);
    }
    return checked;
}

}  // namespace gruppetto
