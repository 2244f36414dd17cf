// A shared argument as a node is to hold it: with its large arrays at the places in their pages
// where runners can map them. Its hash is that of the plain bytes, without the padding for that.
#pragma once

#include <deque>
#include <gruppetto/detail/job.hpp>

namespace gruppetto::detail {

class SharedBytes {
public:
    SharedBytes(Pieces pieces, std::uint64_t hash, std::shared_ptr<const void> owner);
    // One that cannot travel until the results in its gaps have come.
    explicit SharedBytes(Pieces awaited) : awaited_(std::move(awaited)) {}
    SharedBytes(const SharedBytes&) = delete;
    SharedBytes& operator=(const SharedBytes&) = delete;

    const std::optional<Pieces>& awaited() const { return awaited_; }
    std::uint64_t hash() const { return hash_; }
    // What nodes know it by. Equal bytes of another type may be laid out otherwise.
    std::uint64_t key() const { return key_; }
    // Whether it is from Farm::share, whose handles say how long it is wanted.
    bool has_handle() const { return owner_ != nullptr; }

    std::size_t size() const { return size_; }
    const std::vector<std::string_view>& parts() const { return parts_; }
    std::string joined() const;

private:
    void add(std::string_view part);

    std::optional<Pieces> awaited_;
    std::uint64_t hash_ = 0;
    std::uint64_t key_ = 0;
    std::shared_ptr<const void> owner_;
    std::deque<std::string> texts_;
    std::vector<std::string_view> parts_;
    std::size_t size_ = 0;
};

}  // namespace gruppetto::detail
