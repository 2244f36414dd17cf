// The untyped calls through which a runner reaches a kernel. Naming a kernel in map<kernel> is what
// registers it, in every process, before main.
#pragma once

#include <gruppetto/detail/arguments.hpp>
#include <gruppetto/detail/signature.hpp>

#include <typeinfo>

namespace gruppetto::detail {

template <auto kernel>
constexpr std::string_view signature_of() {
    return __PRETTY_FUNCTION__;
}

// Its type's name spells out the kernel's types and template arguments, which a signature may omit.
template <auto kernel, class Type = decltype(kernel)>
struct KernelTag {};

std::uint32_t register_kernel(const KernelEntry& entry, const std::type_info& tag);

template <class T>
std::unique_ptr<T> load_on_heap(std::string_view bytes) {
    // NOLINTNEXTLINE(modernize-make-unique): that would first build the value on the stack
    return std::unique_ptr<T>(new T(detail::load<T>(bytes)));
}

// Its large arrays may lie in the node's pages, which must not go to the allocator.
template <class T>
std::shared_ptr<const void> load_shared_value(std::string_view bytes) {
    const auto destroy = [is_large = bytes.size() >= smallest_borrowed](const T* value) {
        if (is_large) {
            Pieces pieces;
            detail::save(pieces, *value);
            for (const Pieces::Gap& gap : pieces.gaps) unmap_array(gap.array);
        }
        std::default_delete<const T>()(value);
    };
    return {load_on_heap<T>(bytes).release(), destroy};
}

// Fresh pages take longer to get than to fill. But a runner must not sit on a huge input for good.
constexpr bool is_worth_reusing(std::size_t bytes) {
    return bytes >= (std::size_t{1} << 20U) && bytes <= (std::size_t{256} << 20U);
}

// The array in `kept` if it has room for so many bytes, or else a new one.
template <Numbers Array>
Array& reused_array(std::any& kept, std::size_t bytes) {
    Array* const array = std::any_cast<Array>(&kept);
    const bool fits = array != nullptr &&
                      array->capacity() * sizeof((*array)[0]) >= bytes - sizeof(std::uint64_t);
    return fits ? *array : kept.emplace<Array>();
}

// Without the type, GCC would take member functions of two files' anonymous namespaces for one.
template <auto kernel, class Type = decltype(kernel)>
class Kernel {
    using Base = SignatureOf<kernel>;

public:
    using Input = typename Base::Input;
    using Return = typename Base::Return;
    using Value = std::conditional_t<std::is_void_v<Return>, std::monostate, Return>;
    template <std::size_t index>
    using SharedAt = std::tuple_element_t<index, typename Base::Later>;
    using SharedIndices = std::make_index_sequence<Base::shared_count>;

private:
    template <std::size_t index = 0>
    static std::shared_ptr<const void> load_shared(std::size_t wanted, std::string_view bytes) {
        if constexpr (index < Base::shared_count) {
            if (wanted != index) return load_shared<index + 1>(wanted, bytes);
            return load_shared_value<SharedAt<index>>(bytes);
        }
        return nullptr;
    }

    template <std::size_t... index>
    static void invoke(Input&& input, [[maybe_unused]] const SharedValues& shared,
                       [[maybe_unused]] Task& task, std::string& result,
                       std::index_sequence<index...> /*indices*/) {
        const auto run = [&](auto&... its_task) -> decltype(auto) {
            return call_kernel<kernel>(static_cast<typename Base::PassedInput>(input),
                                       *static_cast<const SharedAt<index>*>(shared[index].get())...,
                                       its_task...);
        };
        if constexpr (std::is_void_v<Return>) {
            if constexpr (Base::takes_task) {
                run(task);
            } else {
                run();
            }
            detail::save(result, Value{});
        } else if constexpr (Base::takes_task) {
            save_as<Return>(result, run(task));
        } else {
            save_as<Return>(result, run());
        }
    }

    static void call(std::string_view input, [[maybe_unused]] std::any& last_input,
                     const SharedValues& shared, Task& task, std::string& result) {
        if constexpr (Numbers<Input>) {
            if (is_worth_reusing(input.size())) {
                Input& array = reused_array<Input>(last_input, input.size());
                load_numbers(input, array);
                return invoke(std::move(array), shared, task, result, SharedIndices());
            }
            last_input.reset();
        }
        if constexpr (sizeof(Input) <= largest_local) {
            invoke(detail::load<Input>(input), shared, task, result, SharedIndices());
        } else {
            invoke(std::move(*load_on_heap<Input>(input)), shared, task, result, SharedIndices());
        }
    }

public:
    static inline const std::uint32_t number = register_kernel(
        {signature_of<kernel>(), format_of<Input>, format_of<Value>, &load_shared<>, &call},
        typeid(KernelTag<kernel>));
};

}  // namespace gruppetto::detail
