#include "bindings/untyped_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <deque>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "bindings/aligned_bytes.hpp"

namespace gruppetto {
namespace {

struct UntypedKernel {
    std::string name;
    gruppetto_kernel function;
    KernelCaller caller;
    std::uint32_t number;
};

// Never destroyed, as the table of kernels refers to the names.
std::deque<UntypedKernel>& untyped_kernels() {
    static auto* const kernels = new std::deque<UntypedKernel>;
    return *kernels;
}

template <class Field>
const UntypedKernel* find_untyped(Field UntypedKernel::*field, const Field& wanted) {
    for (const UntypedKernel& kernel : untyped_kernels()) {
        if (kernel.*field == wanted) return &kernel;
    }
    return nullptr;
}

// A job's first shared argument. The user's own is the second.
struct UntypedCall {
    std::string name;
    std::uint64_t result_size = 0;
    Variation variation{};

    void fields(auto& visit) { visit(name, result_size); }
};

// A resume knows tasks by these bytes, and stored runs have none for a call without variation.
Bytes encode_call(const UntypedCall& call) {
    return encode(call) + (call.variation == Variation{} ? "" : encode(call.variation));
}

UntypedCall decode_call(std::string_view bytes) {
    UntypedCall call;
    Decoder decoder(bytes);
    decoder(call);
    if (decoder.left() > 0) decoder(call.variation);
    return call;
}

struct ResolvedCall {
    const UntypedKernel* kernel;
    UntypedCall call;
};

std::shared_ptr<const void> load_untyped_shared(std::size_t index, std::string_view bytes) {
    if (index == 0) {
        const UntypedCall call = decode_call(bytes);
        const UntypedKernel* kernel = find_untyped(&UntypedKernel::name, call.name);
        if (kernel == nullptr)
            throw std::runtime_error(fmt::format("this rank has not registered {}", call.name));
        return std::make_shared<ResolvedCall>(ResolvedCall{kernel, call});
    }
    auto aligned = std::make_shared<AlignedBytes>();
    if (!bytes.empty()) aligned->assign(bytes.size(), bytes);
    return aligned;
}

// The wire and the journal keep only the cause of a failure, as text. So a kernel's status travels
// in this sentence, and stored runs depend on its wording.
constexpr std::string_view returned_status = "the kernel returned status ";

std::string cause_with_status(int status) {
    return fmt::format("{}{}", returned_status, status);
}

// GRUPPETTO_TASK_FAILED if the task failed in another way, such as by a crash.
int kernel_status(const TaskError& error) {
    const std::string_view cause = error.cause();
    int status = GRUPPETTO_TASK_FAILED;
    if (cause.starts_with(returned_status))
        std::from_chars(cause.data() + returned_status.size(), cause.data() + cause.size(), status);
    return status;
}

void call_untyped(std::string_view input, std::any& /*last_input*/,
                  const detail::SharedValues& shared, Task& /*task*/, std::string& result) {
    const auto& [kernel, call] = *static_cast<const ResolvedCall*>(shared[0].get());
    const UntypedTask task{.kernel = kernel->function,
                           .input = input,
                           .shared = static_cast<const AlignedBytes*>(shared[1].get())->view(),
                           .result_size = call.result_size,
                           .variation = call.variation};
    if (const int status = kernel->caller(task, result); status != 0)
        throw std::runtime_error(cause_with_status(status));
}

const UntypedKernel& registered(std::string_view call, gruppetto_kernel kernel) {
    if (const UntypedKernel* found = find_untyped(&UntypedKernel::function, kernel)) return *found;
    throw UsageError(fmt::format(
        "{}: the kernel is unknown; call gruppetto_register before gruppetto_start", call));
}

void check_size(std::string_view call, std::string_view name, std::size_t size) {
    if (size <= detail::largest_item) return;
    throw UsageError(fmt::format(
        "{}: {} bytes for one value of `{}` is too large: the limit is 1 GiB", call, size, name));
}

}  // namespace

void register_untyped(std::string_view name, gruppetto_kernel kernel, KernelCaller caller) {
    if (name.empty() || kernel == nullptr)
        throw UsageError("gruppetto_register: it needs a name and a kernel");
    if (const UntypedKernel* known = find_untyped(&UntypedKernel::function, kernel)) {
        if (known->name == name) return;
        throw UsageError(
            fmt::format("gruppetto_register: the kernel of '{}' is already called '{}'",
                        printable(name), printable(known->name)));
    }
    if (find_untyped(&UntypedKernel::name, std::string(name)) != nullptr) {
        throw UsageError(
            fmt::format("gruppetto_register: another kernel is called '{}'", printable(name)));
    }
    UntypedKernel& added =
        untyped_kernels().emplace_back(UntypedKernel{std::string(name), kernel, caller, 0});
    added.number = detail::register_kernel({.signature = added.name,
                                            .input = {},
                                            .result = {},
                                            .load_shared = &load_untyped_shared,
                                            .call = &call_untyped,
                                            .untyped = reinterpret_cast<const void*>(kernel)});
}

const std::string& registered_name(std::string_view call, gruppetto_kernel kernel) {
    return registered(call, kernel).name;
}

void check_argument(std::string_view call, std::string_view name, const void* data,
                    std::size_t count, std::size_t size) {
    check_size(call, name, size);
    if (size > 0 && count > PTRDIFF_MAX / size) {
        throw UsageError(
            fmt::format("{}: no array holds {} `{}` of {} bytes each", call, count, name, size));
    }
    if (data == nullptr && count > 0 && size > 0)
        throw UsageError(fmt::format("{}: `{}` is NULL, but its size is not 0", call, name));
}

detail::Job make_job(const UntypedJob& untyped) {
    const UntypedKernel& kernel = registered(untyped.call, untyped.kernel);
    check_size(untyped.call, "result", untyped.result_size);
    check_size(untyped.call, "shared", untyped.shared.size());
    detail::Job job{.kernel = kernel.number, .count = untyped.count, .types = untyped.types};
    job.shared.push_back(
        detail::seal({encode_call({kernel.name, untyped.result_size, untyped.variation})}));
    job.shared.push_back(detail::seal({Bytes(untyped.shared)}));
    detail::reserve_at_once(job.inputs, job.count * sizeof(std::uint32_t) + untyped.input_bytes);
    for (std::size_t position = 0; position < job.count; ++position) {
        detail::ItemFormat{}.append(job.inputs,
                                    [&](std::string& out) { untyped.append_input(position, out); });
    }
    return job;
}

void store_answers(const detail::Answers& answers, int* statuses,
                   const std::function<void(std::size_t position, std::string_view)>& store) {
    for (const auto& [first, block] : answers.results) {
        std::size_t position = first;
        for (std::string_view items = block; !items.empty(); ++position)
            store(position, detail::ItemFormat{}.take(items));
    }
    if (statuses == nullptr) return;
    std::fill_n(statuses, answers.count, GRUPPETTO_OK);
    for (const auto& [position, error] : answers.errors) statuses[position] = kernel_status(error);
}

void throw_first_error(const detail::Answers& answers, const std::string& doubt) {
    if (answers.errors.empty()) return;
    const TaskError& error = answers.errors.begin()->second;
    const bool has_crashed = error.cause().starts_with("killed by signal");
    throw TaskError(error.task(), has_crashed ? error.cause() + doubt : error.cause());
}

}  // namespace gruppetto
