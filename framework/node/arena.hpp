// The node's one store for what the master sends to runners: inputs, shared arguments and states.
// A large message arrives straight into it, and runners decode it from there.
#pragma once

#include <map>
#include <memory>

#include "node/runner_channels.hpp"

namespace gruppetto {

// Bytes in the arena, which stay there while any copy of this lives.
struct Stored {
    std::shared_ptr<const MessageSpace> block;
    Extent extent;
};

class Arena {
public:
    explicit Arena(SharedBuffer& memory) : memory_(memory) {}

    // Blocks must not outlive the arena.
    std::shared_ptr<MessageSpace> allocate(std::size_t size);
    // Room for write(), at a multiple of `alignment`.
    Stored reserve(std::size_t size, std::size_t alignment = 1);
    void write(std::size_t offset, std::string_view bytes);
    Stored copy(std::string_view bytes);
    // `part` is a view into `message`, and is copied unless that has arrived in the arena.
    Stored keep(std::string_view part, const Message& message);
    // Valid until the next allocation.
    std::string_view view(Extent extent) const { return extent.in(memory_.reserve(0)); }
    // Every block lies within this many bytes.
    std::size_t size() const { return end_; }

private:
    class Block;

    std::size_t take(std::size_t size);
    void give_back(std::size_t offset, std::size_t size);

    SharedBuffer& memory_;
    std::map<std::size_t, std::size_t> gaps_;  // sizes by offset
    std::size_t end_ = 0;
};

}  // namespace gruppetto
