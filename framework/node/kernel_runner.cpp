#include "node/kernel_runner.hpp"

#include <fmt/format.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <cstdio>
#include <gruppetto/task.hpp>
#include <iostream>
#include <map>
#include <mutex>

#include "base/errors.hpp"
#include "base/float_environment.hpp"
#include "base/waiting.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/mapped_arrays.hpp"
#include "kernels/running_task.hpp"
#include "kernels/task_host.hpp"
#include "node/command_spawner.hpp"
#include "node/crash_trace.hpp"
#include "node/farm_trouble.hpp"
#include "node/folder_inventory.hpp"
#include "node/program_streams.hpp"
#include "node/runner_cpus.hpp"
#include "probes/process_tree.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t result_bytes_per_batch = 16U << 20U;
// Looking for output takes system calls, which larger batches have no time for after each task.
constexpr std::uint64_t largest_watched_batch = 512;

using detail::Gauge;
using detail::ItemFormat;
using detail::KernelEntry;
using detail::largest_item;
using detail::SharedValues;

class ForkedRunner : public detail::TaskHost {
public:
    ForkedRunner(RunnerChannels& channels, const WorkerSetup& setup)
        : channels_(channels),
          control_(channels.control),
          setup_(setup),
          task_(make_task(this, control_.gauge, static_cast<int>(number_of(setup.worker)))) {}

    [[noreturn]] void serve(const std::function<void()>& init) {
        std::setvbuf(stdout, nullptr, _IOFBF, BUFSIZ);
        try {
            const FloatEnvironment floats(FloatsOf::program);
            if (setup_.share.threads > 0) set_library_threads();
            if (init) init();
            if (interpreter() != nullptr) interpreter()->start_runner(setup_.run.preamble);
        } catch (...) {
            init_failure_ = "Options::init threw: " + describe_current_exception();
        }
        flush_c_streams();
        control_.runner_ready = true;
        channels_.tell_agent();
        for (;;) {
            await_bell();
            CrashTrace::forget_recovered_signal();
            detail::RunningTask::task = &task_;
            control_.cpu_at_start = own_and_children_cpu_seconds();
            run_batch();
            detail::RunningTask::task = nullptr;
            flush_c_streams();
            control_.cpu_at_end = own_and_children_cpu_seconds();
            control_.batch_over = true;
            channels_.tell_agent();
        }
    }

    std::filesystem::path output_dir() override {
        try {
            std::string folder =
                make_attempt_folder(setup_.run.run_folder, folder_.owner, task_.id());
            note_folder();
            return folder;
        } catch (const FarmTrouble& trouble) {
            control_.folder_error = trouble.error();  // the kernel may pass on another exception
            throw;
        }
    }

    std::optional<std::string_view> restored_state() const override { return starting_state_; }

    // The task waits until the agent has its state, so that its output is cut at the same place.
    void offer(void (*save)(std::string&, const void*), const void* state) override {
        control_.gauge.wants_checkpoint = false;
        control_.checkpoints = true;
        if (!control_.state_asked_for) return;
        const FloatEnvironment floats(FloatsOf::library);
        const Seconds start = read_clock(CLOCK_THREAD_CPUTIME_ID);
        std::string bytes;
        save(bytes, state);
        if (bytes.size() > largest_item)
            throw std::length_error("its checkpoint is too large: the limit is 1 GiB");
        flush_for_checkpoint();
        const Bytes files = control_.folder_count > 0 ? inventory_.take(folder_of(task_.id())) : "";
        control_.state_size = files.size() + bytes.size();
        std::ranges::copy(
            bytes, std::ranges::copy(files, channels_.state.reserve(control_.state_size)).out);
        control_.saving_cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
        control_.state_ready = true;
        channels_.tell_agent();
        await_bell();
    }

private:
    std::filesystem::path folder_of(TaskNumber task) const {
        return RunFolder(setup_.run.run_folder).attempt_folder({task, folder_.owner});
    }

    // Any of the task's threads may ask for its folder.
    void note_folder() {
        const std::lock_guard lock(folders_mutex_);
        if (std::exchange(has_folder_, true)) return;
        control_.folders.at(control_.folder_count) = task_.id();
        ++control_.folder_count;
    }

    void await_bell() {
        while (!channels_.to_runner.was_rung()) {
            pollfd bell{};
            if (!spinner_.spin()) channels_.to_runner.wait({&bell, 1}, never);
        }
        spinner_.end_wait();
    }

    void run_batch() {
        results_size_ = 0;
        has_folder_ = false;
        std::uint64_t index = 0;
        // Claimed first, so that whatever goes wrong below is some task's failure.
        if (!claim(index)) return;
        try {
            const char* const arena = channels_.node.arena.reserve(control_.arena_size);
            const auto request = decode<KernelRequest>(control_.request.in(arena));
            std::string_view inputs = request.inputs.in(arena);
            if (!init_failure_.empty()) throw std::runtime_error(init_failure_);
            cpus_.follow(request.assign.grant);
            // Once for the whole batch, so nothing in its loop may compare a NaN.
            const FloatEnvironment floats(FloatsOf::program);
            const KernelEntry& kernel = kernel_entry(request.assign.step);
            if (std::exchange(last_step_, request.assign.step) != request.assign.step)
                release_last_input();
            const SharedValues& shared = update_shared(kernel, request, arena);
            folder_ = request.folder;
            starting_state_.reset();
            if (request.assign.continues) {
                starting_state_ = FolderInventory::roll_back(folder_of(request.assign.tasks.first),
                                                             request.state.in(arena));
            }
            const bool watched = request.assign.tasks.count <= largest_watched_batch;
            do {
                number(task_, request.assign, index);
                has_folder_ = false;
                // An earlier attempt's files are this one's, even if it never asks for the folder.
                if (folder_.has_files) note_folder();
                if (!run_task(kernel, kernel.input.take(inputs), shared)) return;
                const bool is_last = index + 1 == request.assign.tasks.count;
                if (!is_last && (watched || control_.kernels_print || __fpending(stdout) > 0))
                    hand_over_output();
                if (is_last) flush_c_streams();
                control_.finished.store(++index, std::memory_order_release);
            } while (results_size_ < result_bytes_per_batch &&
                     control_.folder_count.load(std::memory_order_relaxed) <
                         control_.folders.size() &&
                     claim(index));
        } catch (...) {
            constexpr std::size_t longest_cause = 4000;
            store(ItemFormat{}, describe_current_exception().substr(0, longest_cause));
            store(ItemFormat{}, payload_of_current_exception());
            if (has_folder_ && control_.folder_error == 0)
                control_.folder_error =
                    lack_of_room_in(RunFolder(setup_.run.run_folder).attempts());
            control_.threw = true;
        }
    }

    bool claim(std::uint64_t index) {
        std::uint64_t cursor = control_.cursor.load(std::memory_order_relaxed);
        do {
            if (index >= ControlBlock::limit_in(cursor)) return false;
        } while (!control_.cursor.compare_exchange_weak(cursor, cursor + 1));

        Gauge& gauge = control_.gauge;
        if (const double done = gauge.done.load(std::memory_order_relaxed); done != 0) {
            control_.earlier_progress.store(control_.earlier_progress + done,
                                            std::memory_order_relaxed);
            task_.progress(0, 0);
        }
        gauge.phase.store(0, std::memory_order_relaxed);
        gauge.wants_checkpoint.store(true, std::memory_order_relaxed);
        control_.checkpoints.store(false, std::memory_order_relaxed);
        return true;
    }

    const SharedValues& update_shared(const KernelEntry& kernel, const KernelRequest& request,
                                      const char* arena) {
        arguments_.clear();
        for (const std::uint64_t version : request.forgotten) shared_.erase(version);
        map_arrays_from(channels_.node.arena.fd(), arena);
        for (const KernelRequest::Argument& argument : request.shared) {
            const std::size_t index = arguments_.size();
            auto& value = shared_[argument.version][{request.assign.step, index}];
            if (!value) value = kernel.load_shared(index, argument.bytes.in(arena));
            arguments_.push_back(value);
        }
        return arguments_;
    }

    // False if the task was cancelled: what it returned then is no result.
    bool run_task(const KernelEntry& kernel, std::string_view input, const SharedValues& shared) {
        result_.clear();
        call(kernel, input, shared, task_, result_);
        if (control_.gauge.cancelled.load(std::memory_order_relaxed)) return false;
        if (has_folder_ && folder_has_vanished(folder_of(task_.id())))
            throw std::runtime_error(std::string(folder_is_gone));
        control_.folder_error.store(0, std::memory_order_relaxed);
        store(kernel.result, result_);
        return true;
    }

    void store(ItemFormat format, std::string_view item) {
        const auto length = static_cast<std::uint32_t>(item.size());
        const std::size_t header = format.fixed_size == 0 ? sizeof length : 0;
        const std::size_t end = results_size_ + header + item.size();
        char* place = channels_.results.reserve(end) + results_size_;
        std::memcpy(place, &length, header);
        std::memcpy(place + header, item.data(), item.size());
        results_size_ = end;
    }

    // The agent credits what it reads to the latest task started, so the next must wait for it.
    void hand_over_output() const {
        std::cout.flush();
        std::fflush(stdout);
        while (bytes_waiting(channels_.out.write.get()) + bytes_waiting(channels_.err.write.get()) >
               0) {
            sleep_for(10e-6);
        }
    }

    RunnerChannels& channels_;
    ControlBlock& control_;
    const WorkerSetup& setup_;
    Task task_;
    Spinner spinner_;
    RunnerCpus cpus_;
    AttemptFolder folder_;
    FolderInventory inventory_;
    std::optional<std::string_view> starting_state_;
    std::mutex folders_mutex_;
    bool has_folder_ = false;
    std::string init_failure_;
    // By version, and then by parameter: equal bytes may stand for values of different types.
    std::map<std::uint64_t, std::map<std::pair<StepId, std::size_t>, std::shared_ptr<const void>>>
        shared_;
    SharedValues arguments_;  // of the batch
    StepId last_step_{};
    std::string result_;
    std::size_t results_size_ = 0;
};

}  // namespace

void run_kernels(RunnerChannels& channels, const WorkerSetup& setup,
                 const std::function<void()>& init) {
    try {
        ForkedRunner(channels, setup).serve(init);
    } catch (...) {
        std::fprintf(stderr, "%s\n", detail::TaskHost::describe_current_exception().c_str());
        _exit(exit_code::internal);  // the keeper's stack lies below, and must not be unwound
    }
}

}  // namespace gruppetto
