// Runs one task on the calling thread, as a worker's keeper and runner would in their processes.
#pragma once

#include <atomic>

#include "kernels/task_host.hpp"
#include "master/jobs/catalogue.hpp"
#include "record/run_folder.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

class SerialWorker : private detail::TaskHost {
public:
    static constexpr WorkerId id{1};

    // Waits that long while a command runs, and says whether to stop it. The job may be gone then.
    using Pause = std::function<bool(Seconds)>;

    // `stop` is set once the run is to end.
    SerialWorker(const Plan& plan, RunFolder folder, Pause pause, const std::atomic<bool>& stop)
        : plan_(plan), run_folder_(std::move(folder)), pause_(std::move(pause)), stop_(stop) {}

    // Its results stay until the next call.
    Completion run(const Assign& assign, FolderOwner folder, const NumberedJob& job,
                   const detail::SharedValues& shared);
    // Why that task could not run, if the farm is to blame.
    std::optional<Hindrance> take_hindrance() { return std::exchange(hindrance_, {}); }

private:
    void call_kernel(const NumberedJob& job, const detail::SharedValues& shared,
                     Completion& completion);
    void run_command(const NumberedJob& job, Completion& completion);
    void check_folder(Completion& completion);

    std::filesystem::path output_dir() override;
    std::optional<std::string_view> restored_state() const override { return std::nullopt; }
    void offer(void (* /*save*/)(std::string&, const void*), const void* /*state*/) override {}

    const Plan& plan_;
    RunFolder run_folder_;
    Pause pause_;
    const std::atomic<bool>& stop_;
    Assign attempt_;
    FolderOwner folder_;
    std::atomic<bool> made_folder_{false};
    std::optional<Hindrance> hindrance_;
    std::string result_;
    detail::Gauge gauge_;
};

}  // namespace gruppetto
