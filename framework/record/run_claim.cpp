#include "record/run_claim.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "base/awake_clock.hpp"
#include "base/text.hpp"
#include "probes/process_state.hpp"
#include "probes/slurm_job.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view claim_prefix = "writer.";
constexpr Seconds renewal_period = 0.5;
constexpr Seconds silence_to_lapse = 4;

// A claim's file holds a count of its renewals, and then this.
struct Claimant {
    ProcessIdentity process;
    std::string slurm_job;
    std::uint64_t inode = 0;  // of the file, which tells it from a copy in a copied folder

    Tenure tenure = Tenure::session;

    void fields(auto& visit) { visit(process, slurm_job, inode, tenure); }
};

// Empty if there is no such file. Opening it makes NFS ask its server.
Fd open_if_there(const fs::path& path) {
    Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno != ENOENT && errno != ESTALE && errno != ENOTDIR)
        throw_errno("cannot open " + path.string());
    return file;
}

std::uint64_t inode_of(const Fd& file) {
    struct stat status {};
    return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

// 0 if there is no such file.
std::uint64_t inode_at(const fs::path& path) {
    return inode_of(open_if_there(path));
}

std::vector<fs::path> claims_in(const RunFolder& folder) {
    std::vector<fs::path> claims;
    std::error_code absent;
    for (const auto& file : fs::directory_iterator(folder.path(), absent)) {
        if (file.path().filename().string().starts_with(claim_prefix)) claims.push_back(file);
    }
    return claims;
}

// Nobody in particular, if the file is yet to be written or is damaged.
Claimant claimant_in(std::string_view file) {
    try {
        return decode<Claimant>(file.substr(std::min(file.size(), sizeof(std::uint64_t))));
    } catch (const DecodeError&) {
        return {};
    }
}

bool is_brief(const fs::path& claim) {
    return claimant_in(try_read_file(claim).value_or("")).tenure == Tenure::brief;
}

bool is_suspended(const std::string& slurm_job) {
    if (slurm_job.empty()) return false;
    try {
        const std::string state = JobStatus::ask(slurm_job)["JobState"];
        return state == "SUSPENDED" || state == "STOPPED";
    } catch (const std::runtime_error&) {
        return false;  // Slurm has forgotten the job, or is not on this host
    }
}

// By this host's clock, which need not agree with the file server's.
bool is_long_untouched(const fs::path& file) {
    std::error_code gone;
    const auto touched = fs::last_write_time(file, gone);
    return !gone && fs::file_time_type::clock::now() - touched > std::chrono::minutes(1);
}

// A reader may go by a file's age. One who would replace the writer has to watch.
enum class Proof { age, watching };

// Whether `look` gives something else within the time in which a writer must show that it lives.
bool changes_soon(const fs::path& file, Proof proof, const auto& look) {
    if (proof == Proof::age && is_long_untouched(file)) return false;
    const auto before = look();
    for (AwakeClock clock; clock.now() < silence_to_lapse; sleep_for(0.05)) {
        if (look() != before) return true;
    }
    return false;
}

WriterState judge_claim(const fs::path& claim, Proof proof) {
    const auto file = try_read_file(claim);
    if (!file) return WriterState::none;
    const Claimant claimant = claimant_in(*file);
    const ProcessState process = state_of(claimant.process);
    if (process == ProcessState::out_of_sight) {
        if (!changes_soon(claim, proof, [&] { return try_read_file(claim); }))
            return is_suspended(claimant.slurm_job) ? WriterState::stopped : WriterState::silent;
        return inode_at(claim) == 0 ? WriterState::none : WriterState::at_work;
    }
    if (process == ProcessState::ended || inode_at(claim) != claimant.inode)
        return WriterState::none;
    return process == ProcessState::stopped ? WriterState::stopped : WriterState::at_work;
}

// Gruppetto 0.1 makes no claim. Its master keeps a snapshot in the folder, and adds to the journal
// every second.
WriterState judge_unclaimed(const RunFolder& folder, Proof proof) {
    std::error_code absent;
    if (!fs::exists(folder.snapshot(), absent)) return WriterState::none;
    const bool grows = changes_soon(folder.journal(), proof, [&] {
        const Fd journal(open(folder.journal().c_str(), O_RDONLY | O_CLOEXEC));
        return journal ? file_size(journal.get()) : 0;
    });
    return grows ? WriterState::at_work : WriterState::silent;
}

WriterState judge_claims(const RunFolder& folder, const std::vector<fs::path>& claims,
                         Proof proof) {
    WriterState most_alive = claims.empty() ? judge_unclaimed(folder, proof) : WriterState::none;
    for (const fs::path& claim : claims)
        most_alive = std::max(most_alive, judge_claim(claim, proof));
    return most_alive;
}

}  // namespace

bool is_claimed(const RunFolder& folder) {
    return !claims_in(folder).empty();
}

std::string slurm_job_of_writer(const RunFolder& folder) {
    const std::vector<fs::path> claims = claims_in(folder);
    return claims.empty() ? "" : claimant_in(try_read_file(claims[0]).value_or("")).slurm_job;
}

WriterState writer_of(const RunFolder& folder) {
    std::vector<fs::path> claims = claims_in(folder);
    std::erase_if(claims, is_brief);
    return judge_claims(folder, claims, Proof::age);
}

bool seems_at_work(const RunFolder& folder) {
    return std::ranges::any_of(claims_in(folder), [](const fs::path& claim) {
        const Claimant claimant = claimant_in(try_read_file(claim).value_or(""));
        if (claimant.tenure == Tenure::brief) return false;
        if (state_of(claimant.process) == ProcessState::out_of_sight)
            return !is_long_untouched(claim);
        return judge_claim(claim, Proof::age) == WriterState::at_work;
    });
}

bool has_surely_ended(const RunFolder& folder) {
    const std::vector<fs::path> claims = claims_in(folder);
    if (claims.empty()) return is_long_untouched(folder.journal());
    if (std::ranges::all_of(claims, is_long_untouched)) return true;
    const std::string job = slurm_job_of_writer(folder);
    try {
        return !job.empty() && JobStatus::ask(job)["JobState"] != "RUNNING";
    } catch (const UnknownJob&) {
        return true;
    } catch (const std::runtime_error&) {
        return false;
    }
}

// Each contender makes its file first and looks for others' second, so two cannot both be alone.
std::unique_ptr<RunClaim> RunClaim::take(const RunFolder& folder, Seconds patience, Tenure tenure) {
    std::random_device random;
    for (Seconds deadline = steady_now() + patience;;) {
        const std::vector<fs::path> earlier = claims_in(folder);
        const WriterState writer = judge_claims(folder, earlier, Proof::watching);
        if (writer <= WriterState::silent) {
            auto claim = std::make_unique<RunClaim>(folder, tenure);
            for (const fs::path& lapsed : earlier) fs::remove(lapsed);
            if (claims_in(folder) == std::vector{claim->path_}) {
                claim->renew();  // until its first renewal, every write would have to verify it
                return claim;
            }
        }
        if (tenure == Tenure::session && writer == WriterState::at_work &&
            std::ranges::any_of(earlier, is_brief))
            deadline = steady_now() + patience;
        if (steady_now() >= deadline) return nullptr;
        sleep_for(std::uniform_real_distribution(0.02, 0.1)(random));
    }
}

RunClaim::RunClaim(const RunFolder& folder, Tenure tenure)
    : folder_(folder), journal_(open_file(folder.journal(), O_RDWR)) {
    std::random_device random;
    path_ = folder.path() / fmt::format("{}{:08x}{:08x}", claim_prefix, random(), random());
    file_ = open_file(path_, O_WRONLY | O_CREAT | O_EXCL);
    const char* const job = std::getenv("SLURM_JOB_ID");
    content_ = encode(Claimant{own_process(), job != nullptr ? job : "", inode_of(file_), tenure});
    // Gruppetto 0.1 takes a run whose journal is not locked for dead, and would tidy it.
    flock(journal_.get(), LOCK_EX | LOCK_NB);
    try {
        write_all(file_.get(), encode(renewals_) + content_, path_);
        thread_ = std::thread([this] { keep_renewing(); });
    } catch (...) {
        unlink(path_.c_str());
        throw;
    }
}

void RunClaim::leave() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        leaving_ = true;
    }
    wake_.notify_one();
    thread_.join();
    file_ = {};  // or NFS would keep it under another name
    unlink(path_.c_str());
    journal_ = {};
}

void RunClaim::keep_renewing() {
    const auto period = [this] {
        return std::chrono::duration<double>(is_idle_ ? 2 * renewal_period : renewal_period);
    };
    std::unique_lock lock(mutex_);
    while (!loss_ && !wake_.wait_for(lock, period(), [this] { return leaving_; })) {
        lock.unlock();
        renew();
        lock.lock();
    }
}

// A renewal that fails is no loss: that takes a rival, who is noticed once the files answer again.
void RunClaim::renew() {
    const Seconds start = steady_now();
    std::unique_lock lock(mutex_);
    const Bytes count = encode(++renewals_);
    lock.unlock();
    const bool is_idle = is_idle_;
    try {
        is_idle ? verify_own_file() : verify();
    } catch (const std::runtime_error&) {
        return;
    }
    // Other hosts see nothing of a write that is still in this one's cache.
    if (pwrite(file_.get(), count.data(), count.size(), 0) < 0) return;
    sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    lock.lock();
    renewed_at_ = std::max(renewed_at_, start);
    if (!is_idle) verified_at_ = renewed_at_;
}

void RunClaim::verify() {
    if (const auto why = loss()) throw std::runtime_error(*why);
    if (inode_at(folder_.journal()) != inode_of(journal_))
        give_up("was moved or removed, or its journal was");
    verify_own_file();
}

void RunClaim::verify_own_file() {
    if (!open_if_there(path_))
        give_up("was taken over by another master, or its writer.* file removed");
}

void RunClaim::give_up(std::string_view why) {
    const std::lock_guard lock(mutex_);
    if (!loss_)
        loss_ =
            fmt::format("the run's folder {} {}", printable(folder_.path().string(), 4096), why);
    throw std::runtime_error(*loss_);
}

void RunClaim::verify_if_due() {
    std::unique_lock lock(mutex_);
    const bool is_fresh = !loss_ && steady_now() - verified_at_ < 2 * renewal_period;
    lock.unlock();
    if (!is_fresh) verify();
}

bool RunClaim::is_firm() const {
    const std::lock_guard lock(mutex_);
    return !loss_ && steady_now() - renewed_at_ < 3 * renewal_period;
}

std::optional<std::string> RunClaim::loss() const {
    const std::lock_guard lock(mutex_);
    return loss_;
}

}  // namespace gruppetto
