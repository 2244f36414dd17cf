#include "kernels/shared_bytes.hpp"

#include <unistd.h>

#include <algorithm>
#include <gruppetto/detail/arrays.hpp>
#include <mutex>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "kernels/mapped_arrays.hpp"

namespace gruppetto::detail {
namespace {

std::uint64_t hash_of(const Pieces& pieces) {
    std::vector<std::string_view> parts;
    const std::string_view copies = pieces.copies;
    std::size_t done = 0;
    for (const Pieces::Gap& gap : pieces.gaps) {
        parts.insert(parts.end(), {copies.substr(done, gap.at - done), gap.array});
        done = gap.at;
    }
    parts.push_back(copies.substr(done));
    return hash_joined(parts);
}

std::uint64_t key_of(const Pieces& pieces, std::uint64_t hash) {
    for (const Pieces::Gap& gap : pieces.gaps) hash = hash_bytes(encode(gap.at), hash);
    return hash;
}

// So that many submits, or a loop of maps, copy an unchanged large argument once.
class LargeCopies {
public:
    std::shared_ptr<const SharedBytes> copy(Pieces pieces, std::uint64_t hash) {
        constexpr std::size_t largest_kept = 256U << 20U;
        const std::uint64_t key = key_of(pieces, hash);
        const std::lock_guard lock(mutex_);
        std::shared_ptr<const SharedBytes> found = in_use_[key].lock();
        if (!found) {
            latest_.reset();
            found = std::make_shared<SharedBytes>(std::move(pieces), hash, nullptr);
            in_use_[key] = found;
            std::erase_if(in_use_, [](const auto& each) { return each.second.expired(); });
        }
        if (found->size() <= largest_kept) latest_ = found;
        return found;
    }

private:
    std::mutex mutex_;
    std::map<std::uint64_t, std::weak_ptr<const SharedBytes>> in_use_;
    std::shared_ptr<const SharedBytes> latest_;
};

}  // namespace

SharedBytes::SharedBytes(Pieces pieces, std::uint64_t hash, std::shared_ptr<const void> owner)
    : hash_(hash), key_(key_of(pieces, hash)), owner_(std::move(owner)) {
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::string_view copies = texts_.emplace_back(std::move(pieces.copies));
    std::size_t done = 0;
    for (const Pieces::Gap& gap : pieces.gaps) {
        const std::size_t count_at = gap.at - sizeof(std::uint64_t);
        const auto count = decode<std::uint64_t>(copies.substr(count_at, sizeof(std::uint64_t)));
        add(copies.substr(done, count_at - done));
        const std::uint64_t padding =
            (page_offset_for(gap.array) - size_ - 2 * sizeof(std::uint64_t)) % page;
        Bytes& head = texts_.emplace_back();
        Encoder{head}(count | StoredArray::padded, padding);
        add(head.append(padding, '\0'));
        if (owner_) {
            add(gap.array);
        } else {
            std::string& array = texts_.emplace_back();
            reserve_at_once(array, gap.array.size());
            add(array.append(gap.array));
        }
        done = gap.at;
    }
    add(copies.substr(done));
}

void SharedBytes::add(std::string_view part) {
    if (!part.empty()) parts_.push_back(part);
    size_ += part.size();
}

std::string SharedBytes::joined() const {
    std::string whole;
    whole.reserve(size_);
    for (const std::string_view part : parts_) whole += part;
    return whole;
}

std::shared_ptr<const SharedBytes> seal(Pieces pieces, std::shared_ptr<const void> owner) {
    // Never destroyed, as the master's thread works on while statics are.
    static LargeCopies& large_copies = *new LargeCopies;
    if (std::ranges::any_of(pieces.gaps, [](const auto& gap) { return gap.future != nullptr; }))
        return std::make_shared<SharedBytes>(std::move(pieces));
    const std::uint64_t hash = hash_of(pieces);
    if (!owner && (!pieces.gaps.empty() || pieces.copies.size() >= smallest_borrowed))
        return large_copies.copy(std::move(pieces), hash);
    return std::make_shared<SharedBytes>(std::move(pieces), hash, std::move(owner));
}

}  // namespace gruppetto::detail
