#include "bindings/futures.hpp"

#include <fmt/format.h>

#include <mutex>
#include <unordered_map>

#include "base/errors.hpp"
#include "bindings/status.hpp"
#include "bindings/untyped_kernel.hpp"

namespace gruppetto {
namespace {

struct FutureTable {
    std::mutex mutex;
    gruppetto_future latest = 0;
    std::unordered_map<gruppetto_future, std::shared_ptr<const UntypedFuture>> by_number;
};

// Never destroyed, as other threads may still use it while the program exits.
FutureTable& future_table() {
    static auto* const table = new FutureTable;
    return *table;
}

[[noreturn]] void throw_no_future(std::string_view call) {
    throw UsageError(fmt::format("{}: the future was never submitted, or has been freed", call));
}

}  // namespace

gruppetto_future add_future(UntypedFuture future) {
    FutureTable& table = future_table();
    const std::lock_guard lock(table.mutex);
    table.by_number[++table.latest] = std::make_shared<UntypedFuture>(std::move(future));
    return table.latest;
}

std::shared_ptr<const UntypedFuture> find_future(std::string_view call, gruppetto_future number) {
    FutureTable& table = future_table();
    const std::lock_guard lock(table.mutex);
    const auto found = table.by_number.find(number);
    if (found == table.by_number.end()) throw_no_future(call);
    return found->second;
}

void remove_future(std::string_view call, gruppetto_future number) {
    FutureTable& table = future_table();
    const std::lock_guard lock(table.mutex);
    if (table.by_number.erase(number) == 0) throw_no_future(call);
}

int get_result(gruppetto_future number,
               const std::function<void(const UntypedFuture&, std::string_view)>& store) noexcept {
    int task_status = GRUPPETTO_OK;
    const int call_status = status_of([&] {
        const auto future = find_future("gruppetto_get", number);
        const detail::Answers& answers = detail::await(*future->ticket);
        store_answers(answers, &task_status,
                      [&](std::size_t, std::string_view result) { store(*future, result); });
        throw_first_error(answers, future->doubt);
    });
    return task_status != GRUPPETTO_OK ? task_status : call_status;
}

}  // namespace gruppetto
