#pragma once

#include <gruppetto/detail/calls.hpp>
#include <gruppetto/future.hpp>
#include <gruppetto/options.hpp>
#include <gruppetto/result.hpp>
#include <gruppetto/shared.hpp>
#include <gruppetto/task_options.hpp>

#include <initializer_list>
#include <ranges>
#include <vector>

namespace gruppetto {

class Farm;

namespace detail {

class Runtime;
const std::shared_ptr<Runtime>& runtime_of(const Farm& farm);
struct FarmAccess;

Answers run_map(Runtime& runtime, Job&& job);
void run_stream(Runtime& runtime, const StreamedJob& stream);
std::shared_ptr<Ticket> start_future(Runtime& runtime, Job&& job);

// The calls that start tasks. They are public as those of a Farm, and of what Farm::with returns.
//
// The compiler refuses a lambda that captures before any check of ours can. It then prints the
// lines that declare these calls, and with them the comments at their ends.
class Caller {
public:
    Caller(std::shared_ptr<Runtime> runtime, const TaskOptions& options)
        : runtime_(std::move(runtime)), options_(options) {}

    /// Calls `kernel(input, shared..., task)` for each input, and returns the results in input
    /// order. The kernel's Task& parameter is optional. If a task fails for good, throws the first
    /// such TaskError once all tasks have ended.
    template <auto kernel, class Inputs = std::initializer_list<InputOf<kernel>>, class... Given>
    auto map(Inputs&& inputs, const Given&... shared) {  // captures go in `shared`
        using Call = Calls<kernel>;
        Answers answers = run_map(*runtime_, with_options(Call::make_map(inputs, shared...)));
        answers.throw_first_error();
        if constexpr (!std::is_void_v<typename Call::Return>) {
            std::vector<typename Call::Return> results;
            Call::unpack(answers, results);
            return results;
        }
    }

    /// Like map, but returns a Result for each input in place of throwing its TaskError.
    template <auto kernel, class Inputs = std::initializer_list<InputOf<kernel>>, class... Given>
    auto try_map(Inputs&& inputs, const Given&... shared) {  // captures go in `shared`
        using Call = Calls<kernel>;
        Answers answers = run_map(*runtime_, with_options(Call::make_map(inputs, shared...)));
        std::vector<Result<typename Call::Return>> results;
        Call::unpack(answers, results);
        return results;
    }

    /// Like map, but in bounded memory: it reads the inputs as they are needed, and calls
    /// `consume(input, result)` on this thread, in the order in which tasks end.
    template <auto kernel, class Inputs = std::initializer_list<InputOf<kernel>>, class Consume,
              class... Given>
    void for_each(Inputs&& inputs, Consume&& consume,  // captures go in `shared`
                  const Given&... shared) {
        StreamedJob stream = Calls<kernel>::make_stream(inputs, consume, shared...);
        stream.job.options = options_;
        run_stream(*runtime_, stream);
    }

    /// Queues one call of `kernel(input, shared..., task)` and returns at once. The arguments are
    /// copied. A Future, or a range of them, stands for its result, and the task waits for that.
    template <auto kernel, class... Given>
    auto submit(const InputOf<kernel>& input, const Given&... shared) {  // captures go in `shared`
        return start<kernel>(input, shared...);
    }
    template <auto kernel, Futures Awaited, class... Given>
    auto submit(const Awaited& input, const Given&... shared) {
        return start<kernel>(input, shared...);
    }

    // These take the calls that give the kernel as an argument or as a type.
    template <class... Kernel, class... Arguments>
    Refused map(const Arguments&... /*arguments*/) {
        return refuse_kernel<Kernel..., Arguments...>();
    }
    template <class... Kernel, class... Arguments>
    Refused try_map(const Arguments&... /*arguments*/) {
        return refuse_kernel<Kernel..., Arguments...>();
    }
    template <class... Kernel, class... Arguments>
    Refused for_each(const Arguments&... /*arguments*/) {
        return refuse_kernel<Kernel..., Arguments...>();
    }
    template <class... Kernel, class... Arguments>
    Refused submit(const Arguments&... /*arguments*/) {
        return refuse_kernel<Kernel..., Arguments...>();
    }

private:
    friend class gruppetto::Farm;
    friend const std::shared_ptr<Runtime>& runtime_of(const Farm& farm);

    Job&& with_options(Job&& job) const {
        job.options = options_;
        return std::move(job);
    }
    template <auto kernel, class... Arguments>
    auto start(const Arguments&... arguments) {
        using Call = Calls<kernel>;
        return Handles::future_of<typename Call::Return>(
            start_future(*runtime_, with_options(Call::make_single(arguments...))));
    }

    std::shared_ptr<Runtime> runtime_;
    TaskOptions options_;
};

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

/// The task farm. A program has one, made without MPI_Init and before any thread of its own. Its
/// map, try_map, for_each and submit are above.
///
/// Code before the constructor runs in every process, and kernels see its globals. The constructor
/// returns on the master alone, and kernels do not see globals that are set after it.
class Farm : public detail::Caller {
public:
    /// Started without mpirun, the program launches itself. Bad options end it with exit code 2.
    Farm(int argc, char** argv, Options options = {});
    /// Waits for submitted tasks, then writes run.h5 and prints the summary.
    ~Farm();
    Farm(const Farm&) = delete;
    Farm& operator=(const Farm&) = delete;

    /// The same four calls, for tasks that ask for `options`.
    [[nodiscard]] detail::Caller with(const TaskOptions& options) const {
        return {runtime_, options};
    }

    /// Takes a value that many calls will share. It is hashed once, and sent once to each node.
    template <class T>
    [[nodiscard]] auto share(T&& value) const {
        using Value = std::remove_cvref_t<T>;
        detail::check_not_sliced<Value>(value);
        return detail::Handles::share<Value>(std::make_shared<Value>(std::forward<T>(value)));
    }

    /// Cancels every future that has not ended, and returns how many there were.
    std::size_t cancel_all();

private:
    friend struct detail::FarmAccess;
    explicit Farm(std::shared_ptr<detail::Runtime> runtime) : Caller(std::move(runtime), {}) {}
};

}  // namespace gruppetto
