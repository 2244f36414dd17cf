#pragma once

#include "record/history.hpp"

namespace gruppetto {

// One HTML page with no script and no link to anything else. `title` is plain text.
std::string report_page(const History& history, std::string_view title);

}  // namespace gruppetto
