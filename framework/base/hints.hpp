// The parts of a message that tell the user what to type.
#pragma once

#include <string>
#include <string_view>

namespace gruppetto {

// One word that bash reads as `text`, and that is safe to show.
std::string as_typed(std::string_view text);
// The same for a path, which must not look like an option.
std::string path_as_typed(std::string_view path);

// A linked program's command line is its own, so its user gives our options in GRUPPETTO_OPTIONS.
void expect_options_in_variable();
// The same in a program that may make many runs, by run_on.
void expect_options_for_phases();
// To follow a hint such as "add --resume": nothing, or " in GRUPPETTO_OPTIONS".
std::string_view where_options_go();

// How to go on with the run in the folder `run`. `overwrote` says that --overwrite was given.
std::string resume_hint(std::string_view run, bool overwrote);

}  // namespace gruppetto
