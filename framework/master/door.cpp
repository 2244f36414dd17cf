#include "master/door.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "kernels/kernel_table.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

constexpr Seconds between_looks_for_knock = 0.2;
constexpr Seconds open_after_last_need = 10;
// The usual soft limit is 1024, and each node takes one.
constexpr std::uint64_t descriptors_for_nodes = 65'536;

std::vector<tcp::Route> routes_on(const std::string& interface) {
    std::vector<tcp::Route> routes = tcp::own_routes();
    if (!interface.empty())
        std::erase_if(routes,
                      [&](const tcp::Route& route) { return route.interface != interface; });
    return routes;
}

}  // namespace

void check_interface(const Options& options) {
    if (options.interface.empty() || !routes_on(options.interface).empty()) return;
    std::set<std::string> names;
    for (const tcp::Route& route : tcp::own_routes()) names.insert(route.interface);
    throw UsageError(fmt::format("--interface {}: {} has no address there, but on {}",
                                 printable(options.interface), host_name(),
                                 join({names.begin(), names.end()}, ", ")));
}

Door::Door(const Plan& plan, Roster& roster, Recorder& recorder)
    : plan_(plan), roster_(roster), recorder_(recorder) {
    if (plan.party == 0) return;
    const bool has_other_hosts =
        plan.spans_hosts || plan.campaign || (plan.allocation && plan.allocation->cpus.size() > 1);
    if (has_other_hosts || !plan.has_near_node)
        open(has_other_hosts ? Width::all_hosts : Width::this_host);
}

void Door::mind(const std::function<bool()>& is_needed) {
    const Seconds now = recorder_.now();
    if (knocks_->wanted != Width::closed)
        open(std::max(width_, knocks_->wanted.exchange(Width::closed)));
    if (now < next_look_) return;
    next_look_ = now + (recorder_.is_idle() ? idle_look_period : between_looks_for_knock);
    look_for_knock();
    if (now < close_at_) return;
    close_at_ = now + open_after_last_need;
    if (!is_needed()) close();
}

void Door::look_for_knock() {
    if (knocks_->is_looking.exchange(true)) return;
    recorder_.do_aside([knocks = knocks_, folder = recorder_.folder()] {
        knocks->is_looking = false;
        if (const auto host = take_knock(folder))
            knocks->wanted = *host == host_name() ? Width::this_host : Width::all_hosts;
    });
}

// A master that cannot listen goes on with the nodes that it has.
void Door::open(Width width) try {
    close_at_ = recorder_.now() + open_after_last_need;
    if (listener_ == nullptr) {
        allow_descriptors(descriptors_for_nodes);
        auto listener = tcp::make_listener(kernels_fingerprint());
        listener_ = listener.get();
        roster_.wire().add_tcp_link(std::move(listener));
    }
    const Options& options = plan_.options;
    std::vector<tcp::Route> routes = routes_on(options.interface);
    if (width == Width::this_host && std::ranges::any_of(routes, &tcp::Route::is_loopback))
        std::erase_if(routes, [](const tcp::Route& route) { return !route.is_loopback; });
    const Access access{listener_->listen_on(routes), host_name(), plan_.invocation,
                        options.cpus_per_task, options.gpus_per_task};
    access_ = access;
    width_ = width;
    // Even if the door was open: whoever knocks may have found no such file.
    recorder_.change_aside([access, folder = recorder_.folder()] { write_access(folder, access); });
} catch (const std::runtime_error& error) {
    recorder_.notice({"door", fmt::format("no node can join: {}", error.what())});
}

void Door::close() {
    close_at_ = never;
    if (std::exchange(width_, Width::closed) == Width::closed) return;
    listener_->listen_on({});
    recorder_.change_aside([file = recorder_.folder().access()] { unlink(file.c_str()); });
}

}  // namespace gruppetto
