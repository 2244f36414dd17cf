#include "bindings/untyped_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

struct UntypedKernel {
    std::string name;
    gruppetto_kernel function;
    KernelAdapter adapter;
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

    void fields(auto& visit) { visit(name, result_size); }
};

struct ResolvedCall {
    const UntypedKernel* kernel;
    std::size_t result_size;
};

// Aligned enough for any type that a vector unit loads.
struct alignas(64) AlignedBlock {
    std::array<char, 64> bytes;
};
using AlignedBytes = std::vector<AlignedBlock>;

char* hold(AlignedBytes& blocks, std::size_t size, std::string_view content = {}) {
    blocks.assign(size / sizeof(AlignedBlock) + 1, {});
    auto* const data = reinterpret_cast<char*>(blocks.data());
    content.copy(data, content.size());
    return data;
}

std::shared_ptr<const void> load_untyped_shared(std::size_t index, std::string_view bytes) {
    if (index == 0) {
        const auto call = decode<UntypedCall>(bytes);
        const UntypedKernel* kernel = find_untyped(&UntypedKernel::name, call.name);
        if (kernel == nullptr)
            throw std::runtime_error(fmt::format("this rank has not registered {}", call.name));
        return std::make_shared<ResolvedCall>(ResolvedCall{kernel, call.result_size});
    }
    auto blocks = std::make_shared<AlignedBytes>();
    if (!bytes.empty()) hold(*blocks, bytes.size(), bytes);
    return blocks;
}

// The wire and the journal keep only the cause of a failure, as text. So a kernel's status travels
// in this sentence, and stored runs depend on its wording.
constexpr std::string_view returned_status = "the kernel returned status ";

std::string cause_with_status(int status) {
    return fmt::format("{}{}", returned_status, status);
}

// GRUPPETTO_TASK_FAILED if the task failed in another way, such as by a crash.
int status_in_cause(std::string_view cause) {
    int status = GRUPPETTO_TASK_FAILED;
    if (cause.starts_with(returned_status))
        std::from_chars(cause.data() + returned_status.size(), cause.data() + cause.size(), status);
    return status;
}

void call_untyped(std::string_view input, std::any& /*last_input*/,
                  const detail::SharedValues& shared, Task& /*task*/, std::string& result) {
    static AlignedBytes input_blocks;
    static AlignedBytes result_blocks;
    const auto& [kernel, result_size] = *static_cast<const ResolvedCall*>(shared[0].get());
    const auto& shared_blocks = *static_cast<const AlignedBytes*>(shared[1].get());
    const void* const common = shared_blocks.empty() ? nullptr : shared_blocks.data();
    char* const in = hold(input_blocks, input.size(), input);
    char* const out = hold(result_blocks, result_size);
    const int status = kernel->adapter != nullptr
                           ? kernel->adapter(kernel->function, in, out, common)
                           : kernel->function(in, out, common);
    if (status != 0) throw std::runtime_error(cause_with_status(status));
    result.append(out, result_size);
}

void check_argument(std::string_view name, const void* data, std::size_t count, std::size_t size) {
    if (size > detail::largest_item) {
        throw UsageError(
            fmt::format("gruppetto_map: {} bytes for one of `{}` is too large: the limit is 1 GiB",
                        size, name));
    }
    if (size > 0 && count > PTRDIFF_MAX / size) {
        throw UsageError(fmt::format("gruppetto_map: no array holds {} `{}` of {} bytes each",
                                     count, name, size));
    }
    if (data == nullptr && count > 0 && size > 0)
        throw UsageError(fmt::format("gruppetto_map: `{}` is NULL, but its size is not 0", name));
}

}  // namespace

void register_untyped(std::string_view name, gruppetto_kernel kernel, KernelAdapter adapter) {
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
        untyped_kernels().emplace_back(UntypedKernel{std::string(name), kernel, adapter, 0});
    added.number = detail::register_kernel({.signature = added.name,
                                            .input = {},
                                            .result = {},
                                            .load_shared = &load_untyped_shared,
                                            .call = &call_untyped,
                                            .untyped = reinterpret_cast<const void*>(kernel)});
}

detail::Job make_job(const UntypedMap& map) {
    const UntypedKernel* kernel = find_untyped(&UntypedKernel::function, map.kernel);
    if (kernel == nullptr) {
        throw UsageError(
            "gruppetto_map: the kernel is unknown; call gruppetto_register before gruppetto_start");
    }
    check_argument("inputs", map.inputs, map.count, map.input_size);
    check_argument("results", map.results, map.count, map.result_size);
    check_argument("shared", map.shared, 1, map.shared_size);
    detail::Job job{.kernel = kernel->number, .count = map.count, .inputs = {}, .shared = {}};
    job.shared.push_back(detail::seal({encode(UntypedCall{kernel->name, map.result_size})}));
    job.shared.push_back(detail::seal({Bytes(std::string_view(map.shared, map.shared_size))}));
    detail::reserve_at_once(job.inputs, map.count * (sizeof(std::uint32_t) + map.input_size));
    for (std::size_t position = 0; position < map.count; ++position) {
        const std::string_view input(map.inputs + position * map.input_size, map.input_size);
        detail::ItemFormat{}.append(job.inputs, [&](std::string& out) { out += input; });
    }
    return job;
}

void store_answers(const detail::Answers& answers, const UntypedMap& map) {
    for (const auto& [first, block] : answers.results) {
        char* place = map.results + first * map.result_size;
        for (std::string_view items = block; !items.empty(); place += map.result_size)
            detail::ItemFormat{}.take(items).copy(place, map.result_size);
    }
    if (map.statuses == nullptr) return;
    std::fill_n(map.statuses, map.count, GRUPPETTO_OK);
    for (const auto& [position, error] : answers.errors)
        map.statuses[position] = status_in_cause(error.cause());
}

}  // namespace gruppetto
