#include "launch/master_search.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "probes/host.hpp"
#include "record/run_claim.hpp"

namespace gruppetto {
namespace {

constexpr Seconds patience_before_knock = 1;

std::string describe_routes(const std::vector<tcp::Route>& routes) {
    std::vector<std::string> places;
    places.reserve(routes.size());
    for (const tcp::Route& route : routes)
        places.push_back(
            fmt::format("{} ({}), port {}", route.address, printable(route.interface), route.port));
    return places.empty() ? "it listens on no address that this host could use"
                          : "tried " + join(places, "; ");
}

}  // namespace

std::vector<tcp::Route> usable_routes(const Access& access, const std::string& interface) {
    std::vector<tcp::Route> routes = access.endpoint.routes;
    const bool is_here = access.host == host_name();
    std::erase_if(routes, [&](const tcp::Route& route) {
        return (route.is_loopback && !is_here) ||
               (!interface.empty() && route.interface != interface);
    });
    if (std::ranges::any_of(routes, &tcp::Route::is_loopback))
        std::erase_if(routes, [](const tcp::Route& route) { return !route.is_loopback; });
    return routes;
}

// In a campaign there may be none for a while.
bool may_have_master(const NodeOrders& orders) {
    if (orders.in_campaign || !orders.past.campaign.empty()) return true;
    const WriterState writer = writer_of(RunFolder(orders.run_folder));
    return writer == WriterState::at_work || (writer == WriterState::stopped && orders.is_guest);
}

tcp::FindMaster search_for_master(const NodeOrders& orders, std::shared_ptr<const Acquaintance> run,
                                  std::optional<Access> told) {
    return [orders, run = std::move(run), told = std::move(told)](Seconds searching_for) {
        const RunFolder folder(orders.run_folder);
        std::optional<tcp::Endpoint> endpoint;
        auto access = told && searching_for <= patience_before_knock ? told : read_access(folder);
        if (!access) access = told;
        if (access) endpoint = {access->endpoint.key, usable_routes(*access, orders.interface)};
        if (!endpoint || endpoint->routes.empty() || searching_for > patience_before_knock)
            knock(folder);
        const Seconds patience_before_doubt = run->is_campaign ? 60 : 3;
        if (searching_for > patience_before_doubt && !orders.in_campaign && !told &&
            writer_of(folder) < WriterState::stopped)
            throw std::runtime_error("the run has no master");
        const Seconds patience_for_route = orders.in_campaign ? 60 : 10;
        if (endpoint && !run->has_had_master && searching_for > patience_for_route)
            throw std::runtime_error("the master cannot be reached: " +
                                     describe_routes(endpoint->routes));
        return endpoint;
    };
}

}  // namespace gruppetto
