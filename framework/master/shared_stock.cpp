#include "master/shared_stock.hpp"

namespace gruppetto {
namespace {

// The node copies each piece to its place while that is still in its cache.
constexpr std::size_t largest_piece = 1U << 20U;

}  // namespace

std::vector<std::uint64_t> SharedStock::supply(int peer, const NumberedJob& job) {
    std::vector<std::uint64_t> keys;
    for (const auto& bytes : job.shared()) {
        Item& item = items_[bytes->key()];
        (bytes->has_handle() ? item.of_handle : item.of_job) = bytes;
        std::optional<std::uint64_t>& last = last_arguments_[{job.step(), keys.size()}];
        if (last) --items_.at(*last).parameters;
        last = bytes->has_handle() ? std::nullopt : std::optional(bytes->key());
        if (last) ++item.parameters;
        keys.push_back(bytes->key());
    }
    for (const auto& bytes : job.shared()) {
        if (!items_.at(bytes->key()).peers.insert(peer).second) continue;
        // First, so that the node has room.
        if ((sent_since_clearing_ += bytes->size()) >= largest_piece) clear_out();
        send(peer, bytes);
    }
    return keys;
}

void SharedStock::send(int peer, const std::shared_ptr<const detail::SharedBytes>& bytes) {
    SharedPiece piece{bytes->key(), bytes->size()};
    if (bytes->size() == 0) roster_.send(peer, piece);
    for (std::string_view rest : bytes->parts()) {
        while (!rest.empty()) {
            const std::string_view next = rest.substr(0, largest_piece);
            roster_.send(peer, piece, {next, bytes});
            piece.offset += next.size();
            rest.remove_prefix(next.size());
        }
    }
}

void SharedStock::clear_out() {
    sent_since_clearing_ = 0;
    std::erase_if(items_, [this](const auto& each) {
        const auto& [key, item] = each;
        if (item.parameters > 0 || !item.of_handle.expired() || !item.of_job.expired())
            return false;
        for (const int peer : item.peers) roster_.send(peer, ForgetShared{key});
        return true;
    });
}

}  // namespace gruppetto
