// One writer for each run. File locks cannot give that: GPFS and Lustre's localflock grant one on
// every host at once, and NFS keeps those of a crashed host.
//
// So a writer puts a file RUN/writer.ID into the folder, and rewrites it twice a second. Whoever
// finds a claim whose process has ended, or that has stood still for seconds, may remove it and
// make its own. A writer that was only frozen finds its file gone, and stops.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

enum class WriterState : std::uint8_t {
    none,     // it has left, or its process is known to have ended
    silent,   // killed, frozen or cut off; from here, these look alike
    stopped,  // known to be frozen or suspended, so it may go on
    at_work
};

// A `brief` holder, such as `gruppetto add`, lets go by itself, so others wait for it.
enum class Tenure : std::uint8_t { session, brief };

// Of the master, and not of a brief holder. Only reads. It watches a master on another host for up
// to a few seconds.
WriterState writer_of(const RunFolder& folder);

// The same at a glance: a master on another host counts while its claim looks fresh.
bool seems_at_work(const RunFolder& folder);

// For a silent master: whether it has been so for long, or its Slurm job no longer runs. Until
// then it may only have lost the file server for a moment.
bool has_surely_ended(const RunFolder& folder);

// Whether some writer, alive or not, has a claim there. It does not wait.
bool is_claimed(const RunFolder& folder);

// Empty if that writer is in none, or there is no writer.
std::string slurm_job_of_writer(const RunFolder& folder);

class RunClaim {
public:
    // Replaces the claim of a writer that is gone or silent. Null if one is still at work or
    // stopped after `patience`. Throws std::system_error if the folder cannot be written.
    static std::unique_ptr<RunClaim> take(const RunFolder& folder, Seconds patience,
                                          Tenure tenure = Tenure::session);

    RunClaim(const RunFolder& folder, Tenure tenure);
    RunClaim(const RunClaim&) = delete;
    RunClaim& operator=(const RunClaim&) = delete;
    ~RunClaim() { leave(); }

    void leave();
    // While the run has nothing to do, the claim is renewed with fewer calls.
    void set_idle(bool is_idle) { is_idle_ = is_idle; }

    // Throws once the claim or the folder is lost. Due before each change by path, as the path may
    // lead to another's run by now.
    void verify();
    // The same for writes to open files. It asks the file system only if the claim may have lapsed.
    void verify_if_due();
    // Whether it was renewed so lately that no rival can be about to take the run.
    bool is_firm() const;
    // For a writer that has found another's changes. Throws.
    [[noreturn]] void give_up(std::string_view why);
    // Why it is lost, as far as that has been noticed.
    std::optional<std::string> loss() const;

private:
    void verify_own_file();
    void renew();
    void keep_renewing();

    RunFolder folder_;
    std::filesystem::path path_;
    Fd journal_;
    Fd file_;
    Bytes content_;
    std::atomic<bool> is_idle_{false};

    mutable std::mutex mutex_;  // for all below; never held over a file operation
    std::condition_variable wake_;
    std::uint64_t renewals_ = 0;
    Seconds renewed_at_ = -never;
    Seconds verified_at_ = -never;
    std::optional<std::string> loss_;
    bool leaving_ = false;
    std::thread thread_;
};

}  // namespace gruppetto
