#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace gruppetto {

/// A task failed for good.
class TaskError : public std::runtime_error {
public:
    TaskError(std::uint64_t task, const std::string& cause);

    /// The task's number in the run, as Task::id() gives it.
    std::uint64_t task() const noexcept { return task_; }
    const std::string& cause() const noexcept { return cause_; }

private:
    std::uint64_t task_;
    std::string cause_;
};

/// Under run_on: the run was cut short, as by its walltime, `fail_fast` or the loss of all workers.
/// What had been finished is in its record, and a resume goes on from there.
class RunStopped : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A task's result or its error, in the manner of std::expected.
template <class T>
class Result {
    using Value = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

public:
    explicit Result(Value value) : content_(std::in_place_index<0>, std::move(value)) {}
    explicit Result(TaskError error) : content_(std::in_place_index<1>, std::move(error)) {}

    bool has_value() const noexcept { return content_.index() == 0; }
    explicit operator bool() const noexcept { return has_value(); }

    /// Throws the TaskError if there is no value.
    const Value& value() const {
        if (!has_value()) throw TaskError(error());
        return std::get<0>(content_);
    }
    Value& value() { return const_cast<Value&>(std::as_const(*this).value()); }
    const Value& operator*() const { return value(); }
    Value& operator*() { return value(); }
    const Value* operator->() const { return &value(); }
    Value* operator->() { return &value(); }

    /// Throws std::bad_variant_access if there is a value.
    const TaskError& error() const { return std::get<1>(content_); }

private:
    std::variant<Value, TaskError> content_;
};

}  // namespace gruppetto
