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
        std::vector<std::size_t> offsets{};  // made on first use, unless results have a fixed size
    };

    std::map<TaskNumber, OfAttempt> attempts_;  // by first task
};

}  // namespace gruppetto
