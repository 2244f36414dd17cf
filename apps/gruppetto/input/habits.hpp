// What users bring from GNU parallel and other farms that would mean something else here. Each is
// refused with UsageError, or warned about, with what to type instead.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gruppetto {

// For an option that we lack and GNU parallel has. `next` is the word after it.
std::optional<std::string> advice_on_parallel_option(std::string_view word, std::string_view next);

// `words` are the sources, from the first mark on.
void warn_of_odd_values(const std::vector<std::string>& words);
// For a value that begins the command. GNU parallel does not quote that one.
void check_program_value(std::string_view value);

// The variables that other farms set for a task. Here they would be empty, so that tasks which name
// their files by them would overwrite each other's.
class ForeignVariables {
public:
    void check(std::string_view command, const std::function<std::string()>& place);

private:
    std::set<std::string_view> warned_;
};

}  // namespace gruppetto
