// The C interface's calls that start the farm and give it work.
#include <fmt/format.h>

#include <cstdlib>

#include "bindings/c_kernel.hpp"
#include "bindings/current_farm.hpp"
#include "bindings/futures.hpp"
#include "bindings/status.hpp"

using namespace gruppetto;

namespace {

constexpr const char* any_bytes = "[~]u1";

std::string so_many_bytes(std::size_t size) {
    return size == 0 ? "{}" : fmt::format("o{}", size);
}

std::string_view checked_bytes(std::string_view call, std::string_view name, const void* data,
                               std::size_t size) {
    check_argument(call, name, data, 1, size);
    return {static_cast<const char*>(data), size};
}

gruppetto_bytes malloc_copy(std::string_view bytes) {
    void* const data = std::malloc(std::max<std::size_t>(bytes.size(), 1));
    if (data == nullptr) throw std::bad_alloc();
    bytes.copy(static_cast<char*>(data), bytes.size());
    return {data, bytes.size()};
}

}  // namespace

int gruppetto_register(const char* name, gruppetto_kernel kernel) {
    return status_of([&] {
        require_stage(FarmStage::before_start, "gruppetto_register");
        register_untyped(name == nullptr ? "" : name, kernel, &call_c_kernel);
    });
}

int gruppetto_start(const char* options, int (*init)()) {
    return status_of([&] {
        require_stage(FarmStage::before_start, "gruppetto_start");
        start_own_farm(options_from(options, init, "gruppetto_start"));
    });
}

int gruppetto_map(gruppetto_kernel kernel, size_t count, const void* inputs, size_t input_size,
                  void* results, size_t result_size, const void* shared, size_t shared_size,
                  int* statuses) {
    return status_of([&] {
        constexpr std::string_view call = "gruppetto_map";
        const auto& runtime = current_runtime(call);
        check_argument(call, "inputs", inputs, count, input_size);
        check_argument(call, "results", results, count, result_size);
        const auto append_input = [&](std::size_t position, std::string& out) {
            out.append(static_cast<const char*>(inputs) + position * input_size, input_size);
        };
        const detail::Answers answers = detail::run_map(
            *runtime, make_job({.call = call,
                                .kernel = kernel,
                                .count = count,
                                .input_bytes = count * input_size,
                                .append_input = append_input,
                                .result_size = result_size,
                                .shared = checked_bytes(call, "shared", shared, shared_size),
                                .variation = {},
                                .types = {so_many_bytes(input_size), so_many_bytes(result_size)}}));
        store_answers(answers, statuses, [&](std::size_t position, std::string_view result) {
            result.copy(static_cast<char*>(results) + position * result_size, result_size);
        });
        throw_first_error(answers);
    });
}

int gruppetto_map_varying(gruppetto_kernel kernel, size_t count, const gruppetto_bytes* inputs,
                          gruppetto_bytes* results, size_t result_size, const void* shared,
                          size_t shared_size, int* statuses) {
    return status_of([&] {
        constexpr std::string_view call = "gruppetto_map_varying";
        const auto& runtime = current_runtime(call);
        check_argument(call, "inputs", inputs, count, sizeof *inputs);
        check_argument(call, "results", results, count, sizeof *results);
        std::size_t input_bytes = 0;
        for (std::size_t position = 0; position < count; ++position) {
            const auto [data, size] = inputs[position];
            input_bytes +=
                checked_bytes(call, fmt::format("inputs[{}]", position), data, size).size();
        }
        const auto append_input = [&](std::size_t position, std::string& out) {
            out.append(static_cast<const char*>(inputs[position].data), inputs[position].size);
        };
        const detail::Answers answers = detail::run_map(
            *runtime, make_job({.call = call,
                                .kernel = kernel,
                                .count = count,
                                .input_bytes = input_bytes,
                                .append_input = append_input,
                                .result_size = result_size,
                                .shared = checked_bytes(call, "shared", shared, shared_size),
                                .variation = {.resizable_result = true},
                                .types = {any_bytes, any_bytes}}));
        std::fill_n(results, count, gruppetto_bytes{});
        store_answers(answers, statuses, [&](std::size_t position, std::string_view result) {
            results[position] = malloc_copy(result);
        });
        throw_first_error(answers);
    });
}

int gruppetto_submit(gruppetto_kernel kernel, const void* input, size_t input_size,
                     size_t result_size, const void* shared, size_t shared_size,
                     gruppetto_future* future) {
    return status_of([&] {
        constexpr std::string_view call = "gruppetto_submit";
        check_argument(call, "future", future, 1, sizeof *future);
        *future = 0;
        const auto& runtime = current_runtime(call);
        const std::string_view bytes = checked_bytes(call, "input", input, input_size);
        detail::Job job =
            make_job({.call = call,
                      .kernel = kernel,
                      .count = 1,
                      .input_bytes = input_size,
                      .append_input = [&](std::size_t, std::string& out) { out += bytes; },
                      .result_size = result_size,
                      .shared = checked_bytes(call, "shared", shared, shared_size),
                      .variation = {.resizable_result = true},
                      .types = {any_bytes, any_bytes}});
        *future = add_future({detail::start_future(*runtime, std::move(job))});
    });
}

int gruppetto_finish() {
    return status_of([] {
        require_stage(FarmStage::started, "gruppetto_finish");
        finish_own_farm();
    });
}
