// The master's side of a kernel: its arguments become a job, and the job's answers its results.
#pragma once

#include <gruppetto/detail/describe.hpp>
#include <gruppetto/detail/kernel.hpp>

namespace gruppetto::detail {

template <class Inputs>
struct Sized {
    const Inputs& inputs;
    std::vector<double> sizes;
};

// Whether the kernel can be called with so many shared arguments. If not, it has said why.
template <auto kernel, std::size_t shared_count>
constexpr bool can_call() {
    using Kernel = SignatureOf<kernel>;
    if constexpr (is_sound<Kernel::flaw>()) {
        return has_shared_arguments<shared_count == Kernel::shared_count>();
    }
    return false;
}

// It has the type for the reason that Kernel has.
template <auto kernel, class Type = decltype(kernel)>
class Calls {
    using Input = InputOf<kernel>;

public:
    using Return = typename SignatureOf<kernel>::Return;
    using Value = std::conditional_t<std::is_void_v<Return>, std::monostate, Return>;

    template <class Inputs, class... Given>
    static CallersJob make_map(Inputs& inputs, const Given&... shared) {
        CallersJob job = make_job<Waiting::now>(shared...);
        if constexpr (can_call<kernel, sizeof...(Given)>()) {
            if constexpr (std::ranges::sized_range<Inputs>) {
                job.inputs.reserve(std::ranges::size(inputs) * format_of<Input>.fixed_size);
            }
            for (const auto& input : inputs) {
                if (!lend<Inputs>(job, input)) append_input(job.inputs, input);
                ++job.count;
            }
        }
        return job;
    }

    template <class Inputs, class... Given>
    requires is_a<std::remove_const_t<Inputs>, Sized>
    static CallersJob make_map(Inputs& sized, const Given&... shared) {
        CallersJob job = make_map(sized.inputs, shared...);
        job.sizes = sized.sizes;
        return job;
    }

    // It copies its input, because it outlives the call that submits it.
    template <class First, class... Given>
    static CallersJob make_single([[maybe_unused]] const First& input, const Given&... shared) {
        CallersJob job = make_job<Waiting::later>(shared...);
        job.count = 1;
        if constexpr (can_call<kernel, sizeof...(Given)>() && Futures<First>) {
            save_as<Input>(job.awaited_input.emplace(), input);
        } else if constexpr (can_call<kernel, sizeof...(Given)>()) {
            append_input(job.inputs, input);
        }
        return job;
    }

    // The stream refers to `inputs` and `consume`.
    template <class Inputs, class Consume, class... Given>
    static StreamedJob make_stream(Inputs& inputs, Consume& consume, const Given&... shared) {
        StreamedJob stream{make_job<Waiting::now>(shared...)};
        if constexpr (can_call<kernel, sizeof...(Given)>()) {
            if constexpr (std::ranges::sized_range<Inputs>) {
                stream.size = static_cast<std::uint64_t>(std::ranges::size(inputs));
            }
            stream.read = reader_of(inputs);
            stream.consume = [&consume](std::string_view items, std::string_view results) {
                while (!results.empty())
                    pass_on(consume, format_of<Input>.take(items), format_of<Value>.take(results));
            };
        }
        return stream;
    }

    // Appends the answers in the order of the inputs: values alone, or a Result for each input. It
    // frees each block of results once that is loaded.
    template <class Answer>
    static void unpack([[maybe_unused]] Answers& answers,
                       [[maybe_unused]] std::vector<Answer>& all) {
        if constexpr (travels<Value>) {
            all.reserve(answers.count);
            add_errors(answers, all);
            for (std::string_view items; !(items = answers.take_block()).empty();) {
                while (!items.empty()) {
                    std::string_view item = format_of<Value>.take(items);
                    all.emplace_back(detail::load<Value>(item));
                }
                add_errors(answers, all);
            }
        }
    }

private:
    // Up to the next position that has a result.
    template <class Answer>
    static void add_errors([[maybe_unused]] const Answers& answers,
                           [[maybe_unused]] std::vector<Answer>& all) {
        if constexpr (!std::is_same_v<Answer, Value>) {
            while (answers.errors.contains(all.size()))
                all.emplace_back(answers.errors.at(all.size()));
        }
    }

    template <Waiting waiting, class... Given>
    static CallersJob make_job([[maybe_unused]] const Given&... shared) {
        CallersJob job;
        if constexpr (can_call<kernel, sizeof...(Given)>()) {
            job.kernel = Kernel<kernel>::number;
            describe_values<Input, Value>(job.types);
            check_object<Given...>();
            share<waiting>(job, typename Kernel<kernel>::SharedIndices(), shared...);
        }
        return job;
    }

    template <class Object = void, class... Rest>
    static void check_object() {
        if constexpr (std::is_member_pointer_v<decltype(kernel)> && !std::is_void_v<Object>) {
            using Class = typename Kernel<kernel>::template SharedAt<0>;
            static_assert(!std::is_polymorphic_v<Class> || !std::is_base_of_v<Class, Object> ||
                              std::is_same_v<Class, Object>,
                          "gruppetto: only this object's base would travel, without its overrides; "
                          "write a kernel that takes the derived class and calls the function");
        }
    }

    template <Waiting waiting, std::size_t... index, class... Given>
    static void share([[maybe_unused]] Job& job, std::index_sequence<index...> /*indices*/,
                      const Given&... shared) {
        (job.shared.push_back(
             shared_argument<typename Kernel<kernel>::template SharedAt<index>, waiting>(shared)),
         ...);
    }

    template <class Given>
    static void append_input(std::string& inputs, const Given& input) {
        format_of<Input>.append(inputs, [&](std::string& out) { save_as<Input>(out, input); });
    }

    // Lends a large array that outlives the call to the job, instead of copying it. Returns whether
    // it did.
    template <class Inputs, class Given>
    static bool lend([[maybe_unused]] Job& job, [[maybe_unused]] const Given& input) {
        if constexpr (std::ranges::contiguous_range<Inputs> && Numbers<Input> &&
                      std::is_same_v<Given, Input>) {
            const std::string_view bytes = bytes_of(input);
            const std::size_t size = sizeof(std::uint64_t) + bytes.size();
            if (size < smallest_borrowed || size > largest_item) return false;
            format_of<Input>.append(
                job.inputs, [&](auto& out) { detail::save(out, std::uint64_t{input.size()}); });
            job.borrowed.emplace(job.count, bytes);
            return true;
        }
        return false;
    }

    // The iterator moves on only when another input is wanted, as that may read from a pipe.
    template <class Inputs>
    static StreamedJob::Read reader_of(Inputs& inputs) {
        const auto next =
            std::make_shared<std::ranges::iterator_t<Inputs>>(std::ranges::begin(inputs));
        return [next, &inputs, is_taken = false](std::string& items, std::uint64_t most,
                                                 std::size_t most_bytes) mutable {
            std::uint64_t count = 0;
            for (; count < most && items.size() < most_bytes; ++count) {
                if (std::exchange(is_taken, false)) ++*next;
                if (*next == std::ranges::end(inputs)) break;
                append_input(items, **next);
                is_taken = true;
            }
            return count;
        };
    }

    template <class Consume>
    static void pass_on(Consume& consume, std::string_view input,
                        [[maybe_unused]] std::string_view result) {
        if constexpr (std::is_void_v<Return> && std::is_invocable_v<Consume&, Input>) {
            consume(detail::load<Input>(input));
        } else if constexpr (std::is_invocable_v<Consume&, Input, Value>) {
            consume(detail::load<Input>(input), detail::load<Value>(result));
        } else {
            static_assert(sizeof(Consume*) == 0,
                          "gruppetto: after its inputs, for_each takes a function of an input and "
                          "its result, each by value or by const reference");
        }
    }
};

}  // namespace gruppetto::detail
