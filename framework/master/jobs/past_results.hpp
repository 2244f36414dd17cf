// The results of kernels that earlier sessions have journalled. They stay in the journal's pages.
#pragma once

#include <gruppetto/detail/job.hpp>

#include "record/entries.hpp"

namespace gruppetto {

class PastResults {
public:
    // For each entry in the journal's order.
    void take(const AttemptEnded& ended);
    // Empty if the journal has none in this format.
    std::string_view of(TaskNumber task, detail::ItemFormat format);

private:
    struct OfAttempt {
        TaskRange tasks;
        std::string_view bytes;
        TaskNumber end = 0;                  // of those for which it is the latest
        std::vector<std::size_t> offsets{};  // made on first use, unless results have a fixed size
    };

    // Makes `task` the first of an entry, if it lies within one.
    void split_at(TaskNumber task);

    std::map<TaskNumber, OfAttempt> attempts_;  // by the first task for which it is the latest
};

}  // namespace gruppetto
