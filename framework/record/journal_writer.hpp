// Appends to the journal and the stored output on a thread of its own, so that a slow disk never
// holds up the master. Another thread syncs them, as that can take seconds on a file server. Any
// thread may call it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "record/run_writer.hpp"

namespace gruppetto {

class JournalWriter {
public:
    explicit JournalWriter(const WritableRun& run);
    ~JournalWriter() { close(); }

    void append(const Entry& entry);
    // For an entry that a reader is waiting for, also while the run is idle.
    void append_at_once(const Entry& entry);
    void append(const Transaction& entries, const RequestServed& served);
    OutputExtent store(TaskNumber task, Stream stream, std::string_view bytes);
    // Frees the space of output that no entry will refer to.
    void discard(const std::vector<OutputExtent>& extents);
    // Runs once all before it is written; never, if a write fails.
    void then(std::function<void()> action);
    // Runs at the same point, and also if a write fails.
    void finally(std::function<void()> action);
    // Call after a burst of the above.
    void wake();
    // Writes what is pending, and runs its actions, on the caller's thread.
    void catch_up();

    // The same, and then waits until it is on disk. False if it cannot be.
    bool make_durable();
    // While the run has nothing to do, its clock and its hosts' readings are written rarely.
    void set_idle(bool is_idle);

    std::uint64_t records() const { return records_; }
    // Bytes not yet written.
    std::size_t backlog() const { return backlog_; }
    // After a failed write, nothing more is written.
    std::optional<std::string> failure() const;
    void fail(const std::exception& error);
    // Returns when everything is on disk.
    void close();

private:
    struct Action {
        std::function<void()> run;
        bool needs_entries = true;
    };

    struct Pending {
        Bytes journal;
        Bytes output;
        std::vector<Action> actions;

        bool empty() const { return journal.empty() && output.empty() && actions.empty(); }
    };

    void append_with(std::uint64_t records, const auto& encode);
    void keep_writing();
    void keep_syncing();
    void write(const Pending& pending);
    void sync();

    const WritableRun& run_;
    std::mutex turn_to_write_;  // taken before mutex_
    mutable std::mutex mutex_;
    std::condition_variable work_;
    Pending pending_;
    std::uint64_t journal_end_;  // counting what is pending
    std::uint64_t output_end_;
    std::atomic<std::uint64_t> journal_written_;
    std::atomic<std::size_t> backlog_{0};
    std::atomic<std::uint64_t> records_{0};
    std::optional<std::string> failure_;
    bool is_idle_ = false;
    bool closing_ = false;
    bool resting_ = false;
    std::promise<void> all_written_;
    std::thread writer_;
    std::thread syncer_;
};

}  // namespace gruppetto
