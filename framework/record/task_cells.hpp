// A small value for each task, from index 0. A stream has far more tasks than could each have a
// byte, but nearly all fare alike, so a page of equal values is stored as one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gruppetto {

template <class Cell>
class TaskCells {
public:
    std::uint64_t size() const { return size_; }
    Cell operator[](std::uint64_t index) const {
        const Page& page = pages_[index / page_size];
        return page.cells.empty() ? page.all : page.cells[index % page_size];
    }

    // New cells are Cell{}.
    void grow_to(std::uint64_t size) {
        size_ = std::max(size_, size);
        pages_.resize((size_ + page_size - 1) / page_size);
    }

    // `change(Cell&)` may be called once for many equal cells. Those past the end are left out.
    void change(std::uint64_t first, std::uint64_t count, const auto& change) {
        const std::uint64_t end = std::min(first + std::min(count, size_), size_);
        for (std::uint64_t index = first; index < end;) {
            const std::uint64_t from = index % page_size;
            const std::uint64_t to = std::min(page_size, from + end - index);
            pages_[index / page_size].change(from, to, change);
            index += to - from;
        }
    }

    // Calls `visit(cell, count)` for each run of equal cells, in order.
    void each_run(std::uint64_t first, std::uint64_t count, const auto& visit) const {
        const std::uint64_t end = std::min(first + count, size_);
        for (std::uint64_t start = first; start < end;) {
            const Cell cell = (*this)[start];
            std::uint64_t index = start;
            while (index < end && (*this)[index] == cell)
                index +=
                    pages_[index / page_size].cells.empty() ? page_size - index % page_size : 1;
            index = std::min(index, end);
            visit(cell, index - start);
            start = index;
        }
    }

private:
    static constexpr std::uint64_t page_size = 4096;

    struct Page {
        Cell all{};
        std::vector<Cell> cells;  // empty if all are equal

        void change(std::uint64_t from, std::uint64_t to, const auto& change) {
            if (cells.empty()) {
                Cell changed = all;
                change(changed);
                if (to - from == page_size) all = changed;
                if (all == changed) return;
                cells.assign(page_size, all);
            }
            Cell* const first = cells.data();
            std::for_each(first + from, first + to, change);
            // Tasks mostly end in order, so one that differs is soonest found after these.
            const auto is_equal = [like = first[from]](const Cell& cell) { return cell == like; };
            if (!std::all_of(first + from, first + page_size, is_equal) ||
                !std::all_of(first, first + from, is_equal))
                return;
            all = *first;
            cells = std::vector<Cell>();
        }
    };

    std::vector<Page> pages_;
    std::uint64_t size_ = 0;
};

}  // namespace gruppetto
