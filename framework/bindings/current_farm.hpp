// The farm that the calls of C and Fortran use, as they take no handle.
#pragma once

#include <gruppetto/farm.hpp>

#include "runtime/runtime.hpp"

namespace gruppetto {

// How far the program has come, which decides the calls that it may make.
enum class FarmStage {
    before_start,
    starting,  // runners are forked in this stage, and so stay in it for good
    started,
    finished,
    outside_run_on,
    inside_run_on,
};

// These throw a UsageError that names `call` if it is out of order.
void require_stage(FarmStage wanted, std::string_view call);
Farm& farm_for(std::string_view call);
const std::shared_ptr<detail::Runtime>& current_runtime(std::string_view call);

// gruppetto_start and gruppetto_finish.
void start_own_farm(Options options);
void finish_own_farm();

// Call it just before runners are forked for run_on. They would not know a kernel that is
// registered later, so that is refused from now on, as is gruppetto_start.
void close_registration();

// Makes `farm` the current one for the length of a callback of run_on.
class CurrentFarm {
public:
    explicit CurrentFarm(Farm& farm);
    ~CurrentFarm();
    CurrentFarm(const CurrentFarm&) = delete;
    CurrentFarm& operator=(const CurrentFarm&) = delete;

private:
    FarmStage earlier_stage_;
    Farm* earlier_farm_;
};

// `flags` and `init` may be null. Throws a UsageError that names `call`.
Options options_from(const char* flags, int (*init)(), std::string_view call);

}  // namespace gruppetto
