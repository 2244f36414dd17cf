#include "launch/node_orders.hpp"

#include <boost/algorithm/hex.hpp>
#include <random>

#include "base/bytes.hpp"

namespace gruppetto {
namespace {

constexpr const char* orders_variable = "GRUPPETTO_NODE";

}  // namespace

void give_orders(Environment& environment, const NodeOrders& orders) {
    set_in(environment, orders_variable, boost::algorithm::hex(encode(orders)));
}

std::optional<NodeOrders> own_orders() {
    const char* const text = std::getenv(orders_variable);
    if (text == nullptr) return std::nullopt;
    return decode<NodeOrders>(boost::algorithm::unhex(std::string(text)));
}

std::uint64_t draw_token() {
    std::random_device random;
    return std::uniform_int_distribution<std::uint64_t>(1)(random);
}

}  // namespace gruppetto
