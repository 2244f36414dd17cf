// What the Fortran module calls besides the C interface. Nothing with `detail` is public.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "bindings/current_farm.hpp"
#include "bindings/fortran_check.hpp"
#include "bindings/fortran_kernel.hpp"
#include "bindings/futures.hpp"
#include "bindings/status.hpp"
#include "kernels/running_task.hpp"

namespace gruppetto {

// CFI_cdesc_t. Fortran 2018 fixes the first three members, and the others are gfortran's.
struct FortranDescriptor {
    void* address;
    std::size_t element_size;
    int version;
    std::int8_t rank;
    std::int8_t attribute;
    std::int16_t type;
};

// A user's scalar or array, as values.f90 describes it.
struct FortranArgument {
    char* address;
    std::size_t element_size;
    FortranType::Base base;
    int rank;  // negative if it is absent
    std::array<std::int64_t, 15> extents;
};

namespace {

bool is_varying(const FortranType& type) {
    return type.base == FortranType::Base::varying;
}

// Of one task's value, which has the first `rank` extents.
FortranType type_of_value(std::string_view call, std::string_view name,
                          const FortranArgument& argument, int rank) {
    FortranType type{argument.base,
                     argument.element_size,
                     {argument.extents.begin(), argument.extents.begin() + rank}};
    if (rank > 0 && type.extents.back() < 0)
        throw UsageError(fmt::format("{}: `{}` must have a known size", call, name));
    if (rank > 0 && is_varying(type)) {
        throw UsageError(
            fmt::format("{}: `{}` must have one gruppetto_varying for a task", call, name));
    }
    check_argument(call, name, argument.address, 0, type.bytes());
    return type;
}

FortranType type_of_whole(std::string_view call, std::string_view name,
                          const FortranArgument& argument) {
    return type_of_value(call, name, argument, argument.rank);
}

std::optional<FortranType> type_of_shared(std::string_view call, const FortranArgument& shared) {
    return shared.rank < 0 ? std::nullopt : std::optional(type_of_whole(call, "shared", shared));
}

std::int64_t tasks_in(const FortranArgument& array) {
    const auto rank = static_cast<std::size_t>(array.rank);
    if (rank == 0 || array.extents.at(rank - 1) < 0)
        throw UsageError("gruppetto_map: inputs and results must be arrays of known size");
    return array.extents.at(rank - 1);
}

void require_tasks(std::string_view name, std::int64_t given, std::int64_t wanted) {
    if (given == wanted) return;
    throw UsageError(
        fmt::format("gruppetto_map: the last dimension of {} is {}, but that of inputs is {}", name,
                    given, wanted));
}

// The values of a job's tasks, one after another in the user's memory.
class FortranItems {
public:
    FortranItems(const FortranArgument& argument, const FortranType& type)
        : address_(argument.address), size_(type.bytes()), is_varying_(is_varying(type)) {}

    void append_to(std::size_t position, std::string& bytes) const {
        if (is_varying_) return fortran_hooks.pack(address_ + position * size_, &bytes);
        bytes.append(address_ + position * size_, size_);
    }

    void store(std::size_t position, std::string_view bytes) const {
        if (is_varying_) return fortran_hooks.unpack(address_ + position * size_, bytes.data());
        bytes.copy(address_ + position * size_, size_);
    }

private:
    char* address_;
    std::size_t size_;
    bool is_varying_;
};

detail::Job make_fortran_job(std::string_view call, gruppetto_kernel kernel, std::size_t count,
                             const FortranValues& types, const CheckedCall& checked,
                             const FortranArgument& inputs, const FortranArgument& shared) {
    const Variation variation{.varying_input = is_varying(types.input),
                              .varying_result = is_varying(types.result),
                              .varying_shared = types.shared && is_varying(*types.shared)};
    if (variation != Variation{} && fortran_hooks.pack == nullptr)
        throw UsageError(fmt::format("{}: gruppetto_varying needs a Fortran kernel", call));
    std::string packed_shared;
    std::string_view shared_bytes(shared.address, types.shared ? types.shared->bytes() : 0);
    if (variation.varying_shared) {
        fortran_hooks.pack(shared.address, &packed_shared);
        shared_bytes = packed_shared;
    } else if (checked.shared_padding != nullptr && !checked.shared_padding->gaps.empty()) {
        packed_shared = shared_bytes;
        checked.shared_padding->clear(packed_shared);
        shared_bytes = packed_shared;
    }
    const FortranItems items(inputs, types.input);
    // Padding is cleared, as a resume and --seed know a task by these bytes.
    const auto append_input = [&](std::size_t position, std::string& bytes) {
        const std::size_t start = bytes.size();
        items.append_to(position, bytes);
        if (checked.input_padding != nullptr)
            checked.input_padding->clear(std::span(bytes).subspan(start));
    };
    return make_job({.call = call,
                     .kernel = kernel,
                     .count = count,
                     .input_bytes = variation.varying_input ? 0 : count * types.input.bytes(),
                     .append_input = append_input,
                     .result_size = variation.varying_result ? 0 : types.result.bytes(),
                     .shared = shared_bytes,
                     .variation = variation,
                     .types = {layout_of(types.input), layout_of(types.result)}});
}

}  // namespace
}  // namespace gruppetto

using namespace gruppetto;

extern "C" {

int gruppetto_detail_register(const char* name, gruppetto_kernel kernel,
                              const FortranHooks* hooks) {
    return status_of([&] {
        require_stage(FarmStage::before_start, "gruppetto_register");
        fortran_hooks = *hooks;
        fortran_units = hooks->units;
        register_untyped(name, kernel, &call_fortran_kernel);
    });
}

// `statuses` may be null.
int gruppetto_detail_map(gruppetto_kernel kernel, const FortranArgument* inputs,
                         const FortranArgument* results, const FortranArgument* shared,
                         int* statuses, std::int64_t status_count) {
    return status_of([&] {
        constexpr std::string_view call = "gruppetto_map";
        const auto& runtime = current_runtime(call);
        const std::int64_t count = tasks_in(*inputs);
        require_tasks("results", tasks_in(*results), count);
        if (statuses != nullptr) require_tasks("statuses", status_count, count);
        const FortranValues types{type_of_value(call, "inputs", *inputs, inputs->rank - 1),
                                  type_of_value(call, "results", *results, results->rank - 1),
                                  type_of_shared(call, *shared)};
        const CheckedCall checked =
            count > 0 ? check_against_kernel(call, kernel, types) : CheckedCall{};
        const detail::Answers answers = detail::run_map(
            *runtime, make_fortran_job(call, kernel, static_cast<std::size_t>(count), types,
                                       checked, *inputs, *shared));
        store_answers(answers, statuses,
                      std::bind_front(&FortranItems::store, FortranItems(*results, types.result)));
        throw_first_error(answers, checked.doubt);
    });
}

int gruppetto_detail_submit(gruppetto_kernel kernel, const FortranArgument* input,
                            const FortranArgument* mold, const FortranArgument* shared,
                            gruppetto_future* future) {
    return status_of([&] {
        constexpr std::string_view call = "gruppetto_submit";
        const auto& runtime = current_runtime(call);
        const FortranValues types{type_of_whole(call, "input", *input),
                                  type_of_whole(call, "mold", *mold),
                                  type_of_shared(call, *shared)};
        const CheckedCall checked = check_against_kernel(call, kernel, types);
        auto ticket = detail::start_future(
            *runtime, make_fortran_job(call, kernel, 1, types, checked, *input, *shared));
        *future = add_future({std::move(ticket), types.result, checked.doubt});
    });
}

int gruppetto_detail_get(gruppetto_future future, const FortranArgument* result) {
    return get_result(future, [&](const UntypedFuture& found, std::string_view bytes) {
        const FortranType type = type_of_whole("gruppetto_get", "result", *result);
        if (!fits(type, found.mold)) {
            throw UsageError(fmt::format("gruppetto_get: `result` is {}, but the mold was {}",
                                         declaration_of(type), declaration_of(found.mold)));
        }
        FortranItems(*result, type).store(0, bytes);
    });
}

std::size_t gruppetto_detail_element_size(const FortranDescriptor* array) {
    return array->element_size;
}

// Only for gfortran.
FortranType::Base gruppetto_detail_base_type(const FortranDescriptor* array) {
    const auto base = static_cast<FortranType::Base>(array->type & 0xFF);
    return base <= FortranType::Base::derived ? base : FortranType::Base::other;
}

// For FortranHooks::pack. No exception may pass through Fortran, so a lack of memory ends the
// process, as it does in Fortran's own allocations.
void gruppetto_detail_append(std::string* bytes, std::int64_t length, const char* data,
                             std::size_t size) noexcept {
    bytes->append(reinterpret_cast<const char*>(&length), sizeof length).append(data, size);
}

// For FortranHooks::unpack.
void gruppetto_detail_take(const char** bytes, char* data, std::size_t size) {
    std::copy_n(*bytes, size, data);
    *bytes += size;
}

int gruppetto_detail_wants_state() {
    return detail::RunningTask::wants_state() ? 1 : 0;
}

// Makes `why` the latest error, and returns GRUPPETTO_BAD_CALL.
int gruppetto_detail_refuse(const char* why) {
    return status_of([&] { throw UsageError(why); });
}
}
