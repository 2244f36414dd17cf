#include "bindings/current_farm.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/float_environment.hpp"
#include "base/text.hpp"
#include "kernels/running_task.hpp"
#include "launch/options.hpp"

namespace gruppetto {
namespace {

FarmStage farm_stage = FarmStage::before_start;
Farm* current_farm = nullptr;

FarmStage stage_of_caller() {
    return detail::RunningTask::task != nullptr ? FarmStage::starting : farm_stage;
}

// Read from /proc, because a Fortran program has no argv to pass.
Arguments own_command_line() {
    const std::string words = try_read_file("/proc/self/cmdline").value_or("");
    if (words.empty()) throw std::runtime_error("gruppetto_start: cannot read /proc/self/cmdline");
    const auto parts = split(std::string_view(words).substr(0, words.size() - 1), '\0');
    return {parts.begin(), parts.end()};
}

}  // namespace

void require_stage(FarmStage wanted, std::string_view call) {
    constexpr std::array moments{"before gruppetto_start",
                                 "in a kernel or the init hook",
                                 "after gruppetto_start",
                                 "after gruppetto_finish",
                                 "once the runners are forked, outside gruppetto_run_on",
                                 "inside gruppetto_run_on"};
    const FarmStage stage = stage_of_caller();
    if (stage == wanted) return;
    throw UsageError(
        fmt::format("{} cannot be called {}", call, moments.at(static_cast<std::size_t>(stage))));
}

Farm& farm_for(std::string_view call) {
    if (stage_of_caller() != FarmStage::inside_run_on) require_stage(FarmStage::started, call);
    return *current_farm;
}

const std::shared_ptr<detail::Runtime>& current_runtime(std::string_view call) {
    return detail::runtime_of(farm_for(call));
}

void start_own_farm(Options options) {
    const Arguments arguments = own_command_line();
    farm_stage = FarmStage::starting;
    current_farm = new Farm(static_cast<int>(arguments.size()), c_strings(arguments).data(),
                            std::move(options));
    farm_stage = FarmStage::started;
}

void finish_own_farm() {
    const FloatEnvironment floats(FloatsOf::library);
    farm_stage = FarmStage::finished;
    const std::unique_ptr<Farm> farm(std::exchange(current_farm, nullptr));
    if (!detail::runtime_of(*farm)->finish(false))
        throw std::runtime_error("some of the run could not be written");
}

void close_registration() {
    if (farm_stage == FarmStage::before_start) farm_stage = FarmStage::outside_run_on;
}

CurrentFarm::CurrentFarm(Farm& farm)
    : earlier_stage_(std::exchange(farm_stage, FarmStage::inside_run_on)),
      earlier_farm_(std::exchange(current_farm, &farm)) {}

CurrentFarm::~CurrentFarm() {
    farm_stage = earlier_stage_;
    current_farm = earlier_farm_;
}

Options options_from(const char* flags, int (*init)(), std::string_view call) {
    const FloatEnvironment floats(FloatsOf::library);
    Options options;
    try {
        apply_flags(flags == nullptr ? "" : flags, call, options);
    } catch (const PrintAndExit&) {
        throw UsageError(fmt::format("{}: `gruppetto run --help` lists the options", call));
    }
    if (init != nullptr) {
        options.init = [init] {
            if (const int status = init(); status != 0)
                throw std::runtime_error(fmt::format("the init hook returned status {}", status));
        };
    }
    return options;
}

}  // namespace gruppetto
