#include "node/arena.hpp"

#include <algorithm>

namespace gruppetto {

class Arena::Block : public MessageSpace {
public:
    Block(Arena& arena, std::size_t size)
        : arena_(arena), size_(rounded_up(size)), offset_(arena.take(size_)) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() override { arena_.give_back(offset_, size_); }

    char* data() const override { return arena_.memory_.reserve(0) + offset_; }

private:
    // To whole cache lines, so that the blocks of different workers share none.
    static std::size_t rounded_up(std::size_t size) { return (size / 64 + 1) * 64; }

    Arena& arena_;
    std::size_t size_;
    std::size_t offset_;
};

std::shared_ptr<MessageSpace> Arena::allocate(std::size_t size) {
    return std::make_shared<Block>(*this, size);
}

Stored Arena::reserve(std::size_t size, std::size_t alignment) {
    const std::shared_ptr<MessageSpace> block = allocate(size + alignment - 1);
    const auto start = static_cast<std::size_t>(block->data() - memory_.reserve(0));
    return {block, {(start + alignment - 1) / alignment * alignment, size}};
}

void Arena::write(std::size_t offset, std::string_view bytes) {
    bytes.copy(memory_.reserve(0) + offset, bytes.size());
}

Stored Arena::copy(std::string_view bytes) {
    Stored stored = reserve(bytes.size());
    write(stored.extent.offset, bytes);
    return stored;
}

Stored Arena::keep(std::string_view part, const Message& message) {
    if (!message.space) return copy(part);
    return {message.space,
            {static_cast<std::size_t>(part.data() - memory_.reserve(0)), part.size()}};
}

// The first gap that fits, so that the same pages are used again and again.
std::size_t Arena::take(std::size_t size) {
    const auto gap = std::find_if(gaps_.begin(), gaps_.end(),
                                  [size](const auto& each) { return each.second >= size; });
    if (gap == gaps_.end()) {
        memory_.reserve(end_ + size);
        return std::exchange(end_, end_ + size);
    }
    const auto [offset, room] = *gap;
    gaps_.erase(gap);
    if (room > size) gaps_[offset + size] = room - size;
    return offset;
}

void Arena::give_back(std::size_t offset, std::size_t size) {
    constexpr std::size_t worth_shedding = 64U << 10U;
    if (size >= worth_shedding) memory_.shed(offset, offset + size);
    auto next = gaps_.lower_bound(offset);
    if (next != gaps_.end() && next->first == offset + size) {
        size += next->second;
        next = gaps_.erase(next);
    }
    if (next != gaps_.begin()) {
        if (const auto before = std::prev(next); before->first + before->second == offset) {
            offset = before->first;
            size += before->second;
            gaps_.erase(before);
        }
    }
    if (offset + size == end_) {
        end_ = offset;
    } else {
        gaps_[offset] = size;
    }
}

}  // namespace gruppetto
