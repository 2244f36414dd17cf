#pragma once

#include <array>
#include <cstring>
#include <string_view>
#include <vector>

namespace gruppetto {

// A buffer that is aligned enough for any type that a vector unit loads. Zeros follow its end.
class AlignedBytes {
public:
    char* data() { return reinterpret_cast<char*>(blocks_.data()); }
    std::string_view view() const { return {reinterpret_cast<const char*>(blocks_.data()), size_}; }

    // New bytes are zeros.
    void resize(std::size_t size) {
        blocks_.resize(size / sizeof(Block) + 1);
        if (size < size_) std::memset(data() + size, 0, blocks_.size() * sizeof(Block) - size);
        size_ = size;
    }

    // `content`, and then zeros.
    void assign(std::size_t size, std::string_view content = {}) {
        blocks_.assign(size / sizeof(Block) + 1, {});
        size_ = size;
        content.copy(data(), size);
    }

private:
    struct alignas(64) Block {
        std::array<char, 64> bytes;
    };

    std::vector<Block> blocks_;
    std::size_t size_ = 0;
};

}  // namespace gruppetto
