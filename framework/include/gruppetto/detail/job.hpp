// What passes between the templates and the library. Nothing in `detail` is public.
#pragma once

#include <gruppetto/detail/standard.hpp>
#include <gruppetto/detail/value_type.hpp>
#include <gruppetto/result.hpp>
#include <gruppetto/task_options.hpp>

#include <any>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gruppetto {
class Task;
}

namespace gruppetto::detail {

constexpr std::size_t largest_item = std::size_t{1} << 30U;
constexpr std::size_t smallest_borrowed = std::size_t{1} << 20U;

// Asks for huge pages behind a large buffer that is about to be filled. Faulting in small ones
// takes longer than the copy.
void prefer_huge_pages(const void* data, std::size_t size);

template <class Contiguous>
void reserve_at_once(Contiguous& container, std::size_t count) {
    constexpr std::size_t large = std::size_t{4} << 20U;
    if (count <= container.capacity()) return;
    container.reserve(count);
    const std::size_t size = count * sizeof(*container.data());
    if (size >= large) prefer_huge_pages(container.data(), size);
}

// Inputs or results, one after another: all of `fixed_size` bytes, or if that is 0, each behind its
// length. An item over the limit is left out and marked, so that only its own task fails.
struct ItemFormat {
    static constexpr std::uint32_t too_large = 0xFFFFFFFF;
    std::uint32_t fixed_size = 0;

    template <class Write>
    void append(std::string& items, Write&& write) const {
        if (fixed_size != 0) return write(items);
        std::uint32_t length = too_large;
        const std::size_t start = items.size() + sizeof length;
        items.resize(start);
        write(items);
        if (items.size() - start <= largest_item) {
            length = static_cast<std::uint32_t>(items.size() - start);
        } else {
            items.resize(start);
            items.shrink_to_fit();
        }
        std::memcpy(&items[start - sizeof length], &length, sizeof length);
    }

    // Takes the first item off `items`. One that was too large has no data().
    std::string_view take(std::string_view& items) const {
        std::uint32_t length = fixed_size;
        if (fixed_size == 0) std::memcpy(&length, cut(items, sizeof length).data(), sizeof length);
        return length == too_large ? std::string_view() : cut(items, length);
    }

    static std::string_view cut(std::string_view& bytes, std::size_t size) {
        if (size > bytes.size()) throw std::runtime_error("a stored value ends too early");
        const std::string_view front = bytes.substr(0, size);
        bytes.remove_prefix(size);
        return front;
    }
};

struct Ticket;

// A value's bytes, with gaps for the parts that are not copied.
struct Pieces {
    struct Gap {
        std::size_t at = 0;                // in `copies`
        std::string_view array{};          // what fills it: a large array in the value itself,
        std::shared_ptr<Ticket> future{};  // or a result that is yet to come
    };

    std::string copies;
    std::vector<Gap> gaps{};
};

// A shared argument, ready to travel.
class SharedBytes;
// `owner` keeps the arrays in the gaps. Without one they are copied.
std::shared_ptr<const SharedBytes> seal(Pieces pieces, std::shared_ptr<const void> owner = {});

using SharedValues = std::vector<std::shared_ptr<const void>>;

struct KernelEntry {
    std::string_view signature;  // the compiler's text, which holds the kernel's name
    ItemFormat input;
    ItemFormat result;
    std::shared_ptr<const void> (*load_shared)(std::size_t index, std::string_view bytes);
    // In `last_input` it may keep a large array, so that the next task's can use the same memory.
    void (*call)(std::string_view input, std::any& last_input, const SharedValues& shared,
                 Task& task, std::string& result);
    // The user's C or Fortran function, which `call` ends up calling. For these, `signature` is
    // just the name.
    const void* untyped = nullptr;
};

// Runs before main, in the same order in every process. Kernels are numbered from 1.
std::uint32_t register_kernel(const KernelEntry& entry);

struct Job {
    std::uint32_t kernel = 0;  // 0 for shell commands
    std::uint64_t count = 0;
    std::string inputs{};
    std::vector<std::shared_ptr<const SharedBytes>> shared{};
    // Large inputs that are not copied, by position. Each view, into the caller's memory, continues
    // that item of `inputs`.
    std::map<std::uint64_t, std::string_view> borrowed{};
    std::vector<double> sizes{};  // the declared size of each task, or empty
    TaskOptions options{};
    std::optional<Pieces> awaited_input{};  // of one task, in place of `inputs`, if it has futures
    ValueTypes types{};
};

// Its constructors and destructor are in the library, as are those of Answers, because they take a
// program longer to compile than the rest of its call.
struct CallersJob : Job {
    CallersJob();
    CallersJob(CallersJob&& other) noexcept;
    ~CallersJob();
};

// One call of for_each.
struct StreamedJob {
    // Appends up to `most` inputs, or as many as make `most_bytes`, and returns their number.
    using Read = std::function<std::uint64_t(std::string& items, std::uint64_t most,
                                             std::size_t most_bytes)>;

    Job job;  // what all its tasks have in common
    std::optional<std::uint64_t> size{};
    Read read{};
    // Takes consecutive results, with the inputs from the first's on.
    std::function<void(std::string_view inputs, std::string_view results)> consume{};
};

// Keyed by position among the inputs.
struct Answers {
    Answers();
    Answers(Answers&& other) noexcept;
    Answers& operator=(Answers&& other) noexcept;
    ~Answers();

    void throw_first_error();
    // Frees the block of results that it gave last. Empty once none is left.
    std::string_view take_block();

    std::uint64_t count = 0;
    std::map<std::uint64_t, std::string> results;  // each holds one or more consecutive results
    std::map<std::uint64_t, TaskError> errors;

private:
    std::string taken_;
};

}  // namespace gruppetto::detail
