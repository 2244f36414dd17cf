#include "bindings/fortran_kernel.hpp"

#include <algorithm>
#include <array>

#include "bindings/guarded_buffer.hpp"

namespace gruppetto {
namespace {

void* unpacked(void* value, const char* bytes) {
    fortran_hooks.unpack(value, bytes);
    return value;
}

void* guarded_input(std::string_view bytes) {
    static auto* const buffer = new GuardedBuffer("input");
    char* const room = buffer->room_for(bytes.size());
    bytes.copy(room, bytes.size());
    return room;
}

void* guarded_result(std::size_t size) {
    static auto* const buffer = new GuardedBuffer("result");
    char* const room = buffer->room_for(size);
    std::fill_n(room, size, 0);
    return room;
}

}  // namespace

FortranHooks fortran_hooks{};

int call_fortran_kernel(const UntypedTask& task, std::string& result) {
    // The lengths of the four components.
    static constexpr std::array<char, 4 * sizeof(std::int64_t)> empty_value{};
    const FortranHooks& hooks = fortran_hooks;
    const Variation& variation = task.variation;
    void* const in = variation.varying_input ? unpacked(hooks.input, task.input.data())
                                             : guarded_input(task.input);
    void* const out = variation.varying_result ? unpacked(hooks.result, empty_value.data())
                                               : guarded_result(task.result_size);
    const void* const shared =
        variation.varying_shared ? unpacked(hooks.shared, task.shared.data()) : task.shared.data();
    if (const int status = hooks.call(task.kernel, in, out, shared)) return status;
    if (variation.varying_result) {
        hooks.pack(out, &result);
    } else {
        result.append(static_cast<const char*>(out), task.result_size);
    }
    return 0;
}

}  // namespace gruppetto
