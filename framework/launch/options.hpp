// The one parser of a run's flags, for `gruppetto run` and for GRUPPETTO_OPTIONS.
#pragma once

#include "launch/command_line.hpp"
#include "master/jobs/plan.hpp"

namespace gruppetto {

// `flag` is for the message about a bad value, and must outlive the setter.
CommandLine::Setter duration_into(double& field, std::string_view flag);

void add_run_options(CommandLine& command_line, Options& options);
// Those of them that `gruppetto join` has.
void add_join_options(CommandLine& command_line, Options& options);

// NAME/JOBS, in the jobs of `gruppetto submit --jobs`.
constexpr const char* campaign_variable = "GRUPPETTO_CAMPAIGN";
std::optional<Campaign> campaign_in(const Environment& environment);
// Applies flags that are given as one text, quoted as for a shell. Throws UsageError, whose message
// starts with `source`, or PrintAndExit for --help.
void apply_flags(std::string_view flags, std::string_view source, Options& options);

// Applies the flags in GRUPPETTO_OPTIONS. Throws UsageError.
void apply_options_variable(const Environment& environment, Options& options);
// Checks the options, wherever they came from. Throws UsageError.
Plan make_plan(Options options, Environment environment);
// The same for the kernels that are linked into this program.
Plan make_plan_for_kernels(Options options, Environment environment);

}  // namespace gruppetto
