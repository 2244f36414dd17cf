// The report page's figures, as HTML. Each has a bounded size, however large the run.
#pragma once

#include "analysis/suspects.hpp"

namespace gruppetto {

std::string timeline_chart(const RunView& run, const std::vector<Straggler>& stragglers,
                           const std::vector<SuspectHost>& suspects);
std::string speed_chart(const RunView& run);
std::string task_times_chart(const RunView& run);
std::string power_chart(const RunView& run);

// Each entry is a class of page_style.hpp and its meaning.
std::string legend(std::initializer_list<std::pair<std::string_view, std::string_view>> entries);

}  // namespace gruppetto
