#include "record/kept_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gruppetto/detail/job.hpp>
#include <tuple>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// The items of one entry, from those of `tasks.first` on.
struct ItemBlock {
    TaskRange tasks;
    std::string_view items;
    std::size_t order = 0;   // in the journal
    std::size_t kernel = 0;  // for inputs
};

struct StoredItem {
    std::string_view framed;  // with its length, if it has one
    std::string_view value;
};

// None where the items end early, and for one that was too large to travel.
std::optional<StoredItem> take_item(ItemBlock& block, TaskNumber task, std::uint32_t size) try {
    StoredItem item;
    for (; block.tasks.first <= task; block.tasks = block.tasks.part(1, block.tasks.count)) {
        const std::string_view before = block.items;
        item.value = detail::ItemFormat{size}.take(block.items);
        item.framed = before.substr(0, before.size() - block.items.size());
    }
    return item.value.data() != nullptr ? std::optional(item) : std::nullopt;
} catch (const std::runtime_error&) {
    block.tasks.count = 0;
    return std::nullopt;
}

// Walks through blocks in order of their tasks. Where a task has run again, its latest block
// counts.
class BlockSweep {
public:
    void add(TaskRange tasks, std::string_view items, std::size_t kernel = 0) {
        blocks_.push_back({tasks, items, blocks_.size(), kernel});
    }
    void start() {
        std::ranges::sort(blocks_, {}, [](const ItemBlock& block) { return block.tasks.first; });
    }

    // Tasks are asked for in rising order. Null if no block has this one.
    ItemBlock* block_of(TaskNumber task) {
        for (; next_ < blocks_.size() && blocks_[next_].tasks.first <= task; ++next_)
            open_[blocks_[next_].order] = &blocks_[next_];
        while (!open_.empty() && !open_.rbegin()->second->tasks.contains(task))
            open_.erase(std::prev(open_.end()));
        return open_.empty() ? nullptr : open_.rbegin()->second;
    }
    // The first from `task` on that a block has, or none.
    std::optional<TaskNumber> first_from(TaskNumber task) {
        while (block_of(task) == nullptr) {
            if (next_ == blocks_.size()) return std::nullopt;
            task = blocks_[next_].tasks.first;
        }
        return task;
    }

private:
    std::vector<ItemBlock> blocks_;
    std::size_t next_ = 0;
    std::map<std::size_t, ItemBlock*> open_;  // by their order in the journal
};

bool can_join(std::string_view items, std::string_view more) {
    return more.empty() || items.data() + items.size() == more.data();
}

void add_task(std::vector<KeptBatch>& batches, const KeptBatch& one) {
    KeptBatch* const last = batches.empty() ? nullptr : &batches.back();
    if (last == nullptr || last->tasks.end() != one.tasks.first ||
        !can_join(last->inputs, one.inputs) || !can_join(last->results, one.results))
        return batches.push_back(one);
    ++last->tasks.count;
    last->inputs = {last->inputs.data(), last->inputs.size() + one.inputs.size()};
    last->results = {last->results.data(), last->results.size() + one.results.size()};
}

// An empty item if the side is not kept, and none if it is missing or does not fit.
std::optional<StoredItem> item_for(KeptKernel& kernel, const KeptSide& side, ItemBlock* block,
                                   TaskNumber task) {
    if (!side.layout) return StoredItem{};
    if (block == nullptr) return std::nullopt;
    const std::optional<StoredItem> item = take_item(*block, task, side.item_size);
    if (item && is_value_of(*side.layout, item->value)) return item;
    ++kernel.unreadable;
    return std::nullopt;
}

}  // namespace

KeptValues::KeptValues(const History& history) : pages_(history) {
    using NameAndTypes = std::tuple<std::string_view, std::string_view, std::string_view,
                                    std::uint32_t, std::uint32_t>;
    std::map<NameAndTypes, std::size_t> known;
    BlockSweep inputs;
    history.replay_only<InputsKept>([&](const InputsKept& kept) {
        const auto [found, is_new] = known.try_emplace(
            {kept.kernel, kept.input_type, kept.result_type, kept.input_size, kept.result_size},
            kernels_.size());
        if (is_new) {
            kernels_.push_back({kept.kernel,
                                {readable_layout(kept.input_type), kept.input_size},
                                {readable_layout(kept.result_type), kept.result_size}});
        }
        inputs.add(kept.tasks, kept.inputs, found->second);
    });
    if (kernels_.empty()) return;
    BlockSweep results;
    history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        if (!ended.results.empty()) results.add(ended.attempt.tasks, ended.results);
    });
    inputs.start();
    results.start();

    for (auto task = inputs.first_from(1); task && *task <= history.last_task();
         task = inputs.first_from(*task + 1)) {
        const bool has_won = history.status(*task) == TaskStatus::succeeded;
        if (!has_won && history.status(*task) != TaskStatus::failed) continue;
        ItemBlock* const block = inputs.block_of(*task);
        KeptKernel& kernel = kernels_[block->kernel];
        const auto input = item_for(kernel, kernel.input, block, *task);
        if (!input) continue;
        const auto result = has_won
                                ? item_for(kernel, kernel.result, results.block_of(*task), *task)
                                : std::nullopt;
        const KeptBatch one{{*task, 1}, input->framed, result.value_or(StoredItem{}).framed};
        add_task(result ? kernel.with_result : kernel.without_result, one);
        pages_.note_read(one.inputs.size() + one.results.size());
    }
}

void KeptValues::visit(const KeptKernel& kernel, const std::vector<KeptBatch>& batches,
                       const Visit& visit) const {
    const auto take = [](std::string_view& items, const KeptSide& side) {
        return items.empty() ? items : detail::ItemFormat{side.item_size}.take(items);
    };
    for (KeptBatch batch : batches) {
        for (TaskNumber task = batch.tasks.first; task < batch.tasks.end(); ++task) {
            const std::string_view input = take(batch.inputs, kernel.input);
            const std::string_view result = take(batch.results, kernel.result);
            visit(task, input, result);
            pages_.note_read(input.size() + result.size());
        }
    }
}

std::vector<std::string> KeptValues::complaints() const {
    std::vector<std::string> sentences;
    for (const KeptKernel& kernel : kernels_) {
        if (kernel.unreadable == 0) continue;
        sentences.push_back(
            fmt::format("run.h5 lacks {} of {}: too large, or not of the journalled type",
                        counted(kernel.unreadable, "value"), printable(kernel.name)));
    }
    return sentences;
}

}  // namespace gruppetto
