#pragma once

#include <gruppetto/detail/kernel.hpp>
#include <gruppetto/future.hpp>
#include <gruppetto/options.hpp>
#include <gruppetto/result.hpp>

#include <initializer_list>
#include <ranges>
#include <vector>

namespace gruppetto {

class Farm;

namespace detail {
class Runtime;
const std::shared_ptr<Runtime>& runtime_of(const Farm& farm);
struct FarmAccess;
}  // namespace detail

/// For map and try_map: inputs, with how much work each one is. `size_of(input)` is a positive
/// number in any unit. Some policies use it to tell a large task from a slow one.
template <std::ranges::forward_range Inputs, class SizeOf>
detail::Sized<Inputs> with_sizes(const Inputs& inputs, SizeOf size_of) {
    detail::Sized<Inputs> sized{inputs, {}};
    for (const auto& input : inputs)
        sized.sizes.push_back(static_cast<double>(std::invoke(size_of, input)));
    return sized;
}

/// The task farm. A program has one, made without MPI_Init and before any thread of its own.
///
/// Code before the constructor runs in every process, and kernels see its globals. The constructor
/// returns on the master alone, and kernels do not see globals that are set after it.
class Farm {
public:
    /// Started without mpirun, the program launches itself. Bad options end it with exit code 2.
    Farm(int argc, char** argv, Options options = {});
    /// Waits for submitted tasks, then writes run.h5 and prints the summary.
    ~Farm();
    Farm(const Farm&) = delete;
    Farm& operator=(const Farm&) = delete;

    /// Calls `kernel(input, shared..., task)` for each input, and returns the results in input
    /// order. The kernel's Task& parameter is optional. If a task fails for good, throws the first
    /// such TaskError once all tasks have ended.
    template <auto kernel, class Inputs = std::initializer_list<detail::InputOf<kernel>>,
              class... Shared>
    auto map(Inputs&& inputs, const Shared&... shared) {
        using Call = detail::Kernel<kernel>;
        const detail::Answers answers = run(Call::make_job(inputs, shared...));
        if (!answers.errors.empty()) throw TaskError(answers.errors.begin()->second);
        if constexpr (!std::is_void_v<typename Call::Return>) {
            std::vector<typename Call::Return> results;
            results.reserve(answers.count);
            Call::unpack(
                answers,
                [&](typename Call::Return&& value) { results.push_back(std::move(value)); },
                [](const TaskError&) {});
            return results;
        }
    }

    /// Like map, but returns a Result for each input and throws no TaskError.
    template <auto kernel, class Inputs = std::initializer_list<detail::InputOf<kernel>>,
              class... Shared>
    auto try_map(Inputs&& inputs, const Shared&... shared) {
        using Call = detail::Kernel<kernel>;
        const detail::Answers answers = run(Call::make_job(inputs, shared...));
        std::vector<Result<typename Call::Return>> results;
        results.reserve(answers.count);
        const auto add = [&](auto&& answer) {
            results.emplace_back(std::forward<decltype(answer)>(answer));
        };
        Call::unpack(answers, add, add);
        return results;
    }

    /// Queues one call of `kernel(input, shared..., task)` and returns at once. The arguments are
    /// copied.
    template <auto kernel, class... Shared>
    auto submit(const detail::InputOf<kernel>& input, const Shared&... shared) {
        using Call = detail::Kernel<kernel>;
        return Future<typename Call::Return>(start(Call::make_single(input, shared...)));
    }

private:
    friend const std::shared_ptr<detail::Runtime>& detail::runtime_of(const Farm& farm);

    friend struct detail::FarmAccess;
    explicit Farm(std::shared_ptr<detail::Runtime> runtime) : runtime_(std::move(runtime)) {}

    detail::Answers run(detail::Job job);
    std::shared_ptr<detail::Ticket> start(detail::Job job);

    std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace gruppetto
