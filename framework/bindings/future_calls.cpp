// The C interface's calls for futures.
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "bindings/current_farm.hpp"
#include "bindings/futures.hpp"
#include "bindings/status.hpp"
#include "bindings/untyped_kernel.hpp"

using namespace gruppetto;

namespace {

// 1 or 0, or a negative status.
int ask_future(std::string_view call, gruppetto_future future, const auto& question) {
    bool answer = false;
    const int status = status_of([&] { answer = question(*find_future(call, future)->ticket); });
    return status != GRUPPETTO_OK ? status : static_cast<int>(answer);
}

// Skips null tickets. If there are only such, it returns their number.
std::size_t first_to_end(const std::vector<std::shared_ptr<detail::Ticket>>& tickets) {
    const auto inbox = detail::make_inbox();
    bool has_any = false;
    for (std::size_t position = 0; position < tickets.size(); ++position) {
        if (!tickets[position]) continue;
        if (detail::has_ended(*tickets[position])) return position;
        detail::deliver_to(inbox, tickets[position]);
        has_any = true;
    }
    if (!has_any) return tickets.size();
    const auto ended = std::find(tickets.begin(), tickets.end(), detail::take_from(*inbox));
    return static_cast<std::size_t>(ended - tickets.begin());
}

}  // namespace

int gruppetto_get(gruppetto_future future, void* result, size_t room) {
    return get_result(future, [&](const UntypedFuture&, std::string_view bytes) {
        if (bytes.size() > room) {
            throw UsageError(fmt::format(
                "gruppetto_get: the result has {} bytes, but the room is {}", bytes.size(), room));
        }
        check_argument("gruppetto_get", "result", result, 1, bytes.size());
        bytes.copy(static_cast<char*>(result), room);
    });
}

size_t gruppetto_result_size(gruppetto_future future) {
    std::size_t size = 0;
    get_result(future, [&](const UntypedFuture&, std::string_view bytes) { size = bytes.size(); });
    return size;
}

int gruppetto_ready(gruppetto_future future) {
    return ask_future("gruppetto_ready", future, detail::has_ended);
}

int gruppetto_wait_for(gruppetto_future future, double seconds) {
    return ask_future("gruppetto_wait_for", future,
                      [&](detail::Ticket& ticket) { return detail::await_for(ticket, seconds); });
}

int gruppetto_wait_any(const gruppetto_future* futures, size_t count, size_t* index) {
    return status_of([&] {
        constexpr std::string_view call = "gruppetto_wait_any";
        check_argument(call, "futures", futures, count, sizeof *futures);
        check_argument(call, "index", index, 1, sizeof *index);
        *index = count;
        std::vector<std::shared_ptr<detail::Ticket>> tickets(count);
        for (std::size_t position = 0; position < count; ++position) {
            if (futures[position] != 0)
                tickets[position] = find_future(call, futures[position])->ticket;
        }
        *index = first_to_end(tickets);
    });
}

int gruppetto_cancel(gruppetto_future future) {
    return ask_future("gruppetto_cancel", future, detail::cancel);
}

int gruppetto_cancel_all() {
    return status_of([] { farm_for("gruppetto_cancel_all").cancel_all(); });
}

int gruppetto_free(gruppetto_future* future) {
    return status_of([&] {
        check_argument("gruppetto_free", "future", future, 1, sizeof *future);
        if (*future != 0) remove_future("gruppetto_free", std::exchange(*future, 0));
    });
}
