#include "launch/serial_start.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/errors.hpp"
#include "launch/process_end.hpp"
#include "runtime/serial_farm.hpp"

namespace gruppetto {

std::shared_ptr<detail::Runtime> start_serial_farm(Plan plan, const std::function<void()>& init) {
    static std::atomic<bool> interrupted{false};
    const bool commands = !plan.kernels;
    const auto farm = std::make_shared<SerialFarm>(
        std::move(plan), init, interrupted,
        [](const std::string& /*why*/) { end_process(exit_code::resumable); });
    // A kernel's program keeps its standard input and its signals, as a debugger expects.
    if (commands) {
        dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
        for (const int signal : {SIGINT, SIGTERM})
            std::signal(signal, [](int) { interrupted = true; });
    }
    close_at_process_end(farm, [farm](int /*code*/) { farm->finish(false); });
    return farm;
}

}  // namespace gruppetto
