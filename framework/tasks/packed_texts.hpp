// Texts in one block, each behind its length. The farm takes a job's inputs in this form, so the
// text of a million commands is moved there and not copied.
#pragma once

#include <gruppetto/detail/job.hpp>

#include <utility>

namespace gruppetto {

struct PackedTexts {
    static constexpr std::size_t overhead = sizeof(std::uint32_t);  // of each text

    std::string block;
    std::uint64_t count = 0;

    void add(std::string_view text) {
        detail::ItemFormat{}.append(block, [&](std::string& out) { out += text; });
        ++count;
    }

    std::vector<std::string_view> views() const {
        std::vector<std::string_view> texts;
        texts.reserve(count);
        for (std::string_view rest = block; !rest.empty();)
            texts.push_back(detail::ItemFormat{}.take(rest));
        return texts;
    }
};

// The same, to be read in any order.
class IndexedTexts {
public:
    explicit IndexedTexts(PackedTexts texts = {}) : block_(std::move(texts.block)) {
        offsets_.reserve(texts.count);
        for (std::string_view rest = block_; !rest.empty(); detail::ItemFormat{}.take(rest))
            offsets_.push_back(block_.size() - rest.size());
    }

    // Empty beyond the last.
    std::string_view operator[](std::size_t index) const {
        if (index >= offsets_.size()) return {};
        std::string_view rest = std::string_view(block_).substr(offsets_[index]);
        return detail::ItemFormat{}.take(rest);
    }
    PackedTexts release() { return {std::move(block_), std::exchange(offsets_, {}).size()}; }
    std::size_t size() const { return offsets_.size(); }

private:
    std::string block_;
    std::vector<std::size_t> offsets_;
};

}  // namespace gruppetto
