#include "bindings/c_kernel.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "bindings/aligned_bytes.hpp"
#include "bindings/status.hpp"

namespace gruppetto {
namespace {

const UntypedTask* running_c_task = nullptr;
AlignedBytes c_input;
AlignedBytes c_result;

class RunningCTask {
public:
    explicit RunningCTask(const UntypedTask& task) { running_c_task = &task; }
    ~RunningCTask() { running_c_task = nullptr; }
    RunningCTask(const RunningCTask&) = delete;
    RunningCTask& operator=(const RunningCTask&) = delete;
};

}  // namespace

int call_c_kernel(const UntypedTask& task, std::string& result) {
    c_input.assign(task.input.size(), task.input);
    c_result.assign(task.result_size);
    const RunningCTask running(task);
    if (const int status = task.kernel(c_input.data(), c_result.data(), task.shared.data()))
        return status;
    const std::string_view bytes = c_result.view();
    if (bytes.size() != task.result_size && !task.variation.resizable_result) {
        throw std::runtime_error(
            fmt::format("the kernel resized its result to {} bytes, but gruppetto_map stores {}; "
                        "use gruppetto_map_varying",
                        bytes.size(), task.result_size));
    }
    result += bytes;
    return 0;
}

}  // namespace gruppetto

size_t gruppetto_input_size() {
    return gruppetto::running_c_task != nullptr ? gruppetto::running_c_task->input.size() : 0;
}

size_t gruppetto_shared_size() {
    return gruppetto::running_c_task != nullptr ? gruppetto::running_c_task->shared.size() : 0;
}

void* gruppetto_resize_result(size_t size) {
    using namespace gruppetto;
    const int status = status_of([&] {
        if (running_c_task == nullptr)
            throw UsageError("gruppetto_resize_result cannot be called outside a C kernel");
        if (size > detail::largest_item)
            throw UsageError("gruppetto_resize_result: a result has up to 1 GiB");
        c_result.resize(size);
    });
    return status == GRUPPETTO_OK ? c_result.data() : nullptr;
}
