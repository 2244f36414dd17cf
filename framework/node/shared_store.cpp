#include "node/shared_store.hpp"

#include <unistd.h>

#include <gruppetto/detail/job.hpp>

namespace gruppetto {

void SharedStore::take(const SharedPiece& piece, const Message& message) {
    // Making room may move the message, so the piece is found again from its end.
    const std::size_t length = piece.bytes.size();
    SharedValue& value = values_[piece.key];
    if (piece.offset == 0) {
        const bool may_be_mapped = piece.size >= detail::smallest_borrowed;
        value = {
            arena_.reserve(piece.size, may_be_mapped ? static_cast<std::size_t>(getpagesize()) : 1),
            ++last_version_};
    }
    const Extent whole = value.bytes.extent;
    if (piece.offset > whole.size || length > whole.size - piece.offset)
        throw DecodeError("a piece lies outside its shared argument");
    arena_.write(whole.offset + piece.offset, message.view().substr(message.size - length));
}

std::vector<SharedValue> SharedStore::find(const std::vector<std::uint64_t>& keys) const {
    std::vector<SharedValue> found;
    for (const std::uint64_t key : keys) {
        const auto value = values_.find(key);
        if (value == values_.end())
            throw DecodeError("a batch needs a shared argument that is gone");
        found.push_back(value->second);
    }
    return found;
}

}  // namespace gruppetto
