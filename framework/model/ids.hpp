#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace gruppetto {

using TaskNumber = std::uint64_t;                   // from 1
enum class WorkerId : std::uint32_t { none = 0 };   // from 1, as users see it
enum class AttemptId : std::uint64_t { none = 0 };  // rises with each dispatch
enum class StepId : std::uint32_t {};               // tasks that are alike: one kernel, or commands

enum class NodeId : std::uint32_t {};  // from 0, in the order in which the master enrols them
enum class HostId : std::uint32_t {};  // likewise
enum class PoolId : std::uint32_t {};  // likewise

template <class Id>
constexpr std::size_t index_of(Id id) {
    return static_cast<std::size_t>(id);
}

constexpr std::uint32_t number_of(WorkerId worker) {
    return static_cast<std::uint32_t>(worker);
}

enum class Stream : std::uint8_t { out, err };  // of a task's output

// The workers of one node, which have consecutive numbers.
struct WorkerRange {
    WorkerId first{};
    std::uint32_t count = 0;

    WorkerId operator[](std::size_t index) const {
        return WorkerId{number_of(first) + static_cast<std::uint32_t>(index)};
    }
    std::size_t index_of(WorkerId worker) const { return number_of(worker) - number_of(first); }
    bool contains(WorkerId worker) const { return worker >= first && index_of(worker) < count; }
    std::vector<WorkerId> list() const {
        std::vector<WorkerId> workers(count);
        for (std::size_t index = 0; index < count; ++index) workers[index] = (*this)[index];
        return workers;
    }

    void fields(auto& visit) { visit(first, count); }
};

struct TaskRange {
    TaskNumber first = 0;
    std::uint64_t count = 0;

    TaskNumber end() const { return first + count; }
    bool contains(TaskNumber task) const { return task >= first && task - first < count; }
    TaskRange part(std::uint64_t from, std::uint64_t to) const { return {first + from, to - from}; }
    bool operator==(const TaskRange&) const = default;

    void fields(auto& visit) { visit(first, count); }
};

// The attempt after which a task's private folder is named.
struct FolderOwner {
    std::uint32_t session = 0;
    AttemptId attempt{};

    auto operator<=>(const FolderOwner&) const = default;
    void fields(auto& visit) { visit(session, attempt); }
};

// In a campaign an attempt may outlive its session, so each session has ids of its own.
constexpr std::uint64_t attempts_per_session = 1'000'000'000'000;

constexpr AttemptId first_attempt_of(std::uint32_t session) {
    return AttemptId{session * attempts_per_session + 1};
}

// The folder that an attempt has of its own. Outside a campaign it began in the `current` session.
constexpr FolderOwner own_folder_of(AttemptId attempt, std::uint32_t current) {
    const auto session = static_cast<std::uint32_t>(index_of(attempt) / attempts_per_session);
    return {session > 0 ? session : current, attempt};
}

// A one-to-one scramble of the task's number. It stays under 2^31 while the number does, because
// many programs take a 32-bit seed.
constexpr std::uint64_t seed_of(TaskNumber task) {
    constexpr std::uint64_t mask = 0x7FFFFFFF;
    std::uint64_t low = task & mask;
    low = ((low ^ (low >> 16U)) * 0x45D9F3B) & mask;
    low = ((low ^ (low >> 15U)) * 0x2C1B3C6D) & mask;
    return (task & ~mask) | (low ^ (low >> 16U));
}

}  // namespace gruppetto
