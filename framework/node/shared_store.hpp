// The shared arguments that a node holds, each once, in its arena. The master says when one goes.
#pragma once

#include <map>

#include "node/arena.hpp"

namespace gruppetto {

struct SharedValue {
    Stored bytes;
    std::uint64_t version = 0;  // differs for each that the node has been sent
};

class SharedStore {
public:
    explicit SharedStore(Arena& arena) : arena_(arena) {}

    // These two throw DecodeError.
    void take(const SharedPiece& piece, const Message& message);
    std::vector<SharedValue> find(const std::vector<std::uint64_t>& keys) const;
    // Batches that have it keep it until they end.
    void forget(std::uint64_t key) { values_.erase(key); }
    void forget_all() { values_.clear(); }

private:
    Arena& arena_;
    std::map<std::uint64_t, SharedValue> values_;  // by key
    std::uint64_t last_version_ = 0;
};

}  // namespace gruppetto
