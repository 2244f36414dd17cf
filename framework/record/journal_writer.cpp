#include "record/journal_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/hash.hpp"

namespace gruppetto {
namespace {

constexpr std::chrono::duration<double> sync_period(0.5);
constexpr std::chrono::milliseconds writers_rest(10);
constexpr std::chrono::seconds idle_write_period(20);
constexpr std::size_t worth_a_write = 1U << 20U;

}  // namespace

JournalWriter::JournalWriter(const WritableRun& run)
    : run_(run),
      journal_end_(file_size(run.journal.get())),
      output_end_(file_size(run.output.get())),
      journal_written_(journal_end_),
      writer_([this] { keep_writing(); }),
      syncer_([this] { keep_syncing(); }) {}

void JournalWriter::append_with(std::uint64_t records, const auto& encode) {
    const std::lock_guard lock(mutex_);
    if (failure_) return;
    const std::size_t before = pending_.journal.size();
    encode(pending_.journal, journal_end_);
    records_ += records;
    journal_end_ += pending_.journal.size() - before;
    backlog_ += pending_.journal.size() - before;
}

void JournalWriter::append(const Entry& entry) {
    append_with(1, [&](Bytes& out, std::uint64_t offset) { append_record(out, offset, entry); });
}

void JournalWriter::append_at_once(const Entry& entry) {
    append(entry);
    then([] {});  // an idle writer puts off entries, but no action
    wake();
}

void JournalWriter::append(const Transaction& entries, const RequestServed& served) {
    append_with(entries.size() + 1,
                [&](Bytes& out, std::uint64_t offset) { entries.append_to(out, offset, served); });
}

OutputExtent JournalWriter::store(TaskNumber task, Stream stream, std::string_view bytes) {
    OutputExtent extent{task, stream == Stream::err, 0, static_cast<std::uint32_t>(bytes.size()),
                        hash_bytes(bytes)};
    const std::lock_guard lock(mutex_);
    if (failure_) return extent;
    extent.offset = output_end_;
    pending_.output.append(bytes);
    output_end_ += extent.size;
    backlog_ += extent.size;
    return extent;
}

void JournalWriter::discard(const std::vector<OutputExtent>& extents) {
    if (extents.empty()) return;
    then([this, extents] {
        for (const OutputExtent& extent : extents) {
            fallocate(run_.output.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      static_cast<off_t>(extent.offset), extent.size);
        }
    });
}

void JournalWriter::then(std::function<void()> action) {
    const std::lock_guard lock(mutex_);
    if (!failure_) pending_.actions.push_back({std::move(action)});
}

void JournalWriter::finally(std::function<void()> action) {
    const std::lock_guard lock(mutex_);
    pending_.actions.push_back({std::move(action), false});
}

void JournalWriter::wake() {
    const std::lock_guard lock(mutex_);
    if (resting_ ? backlog_ > worth_a_write : !pending_.empty()) work_.notify_one();
}

std::optional<std::string> JournalWriter::failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
}

void JournalWriter::close() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    work_.notify_one();
    if (!writer_.joinable()) return;
    writer_.join();
    all_written_.set_value();
    syncer_.join();
}

void JournalWriter::catch_up() {
    const std::lock_guard turn(turn_to_write_);
    std::unique_lock lock(mutex_);
    const Pending pending = std::exchange(pending_, {});
    lock.unlock();
    auto next = pending.actions.begin();
    try {
        write(pending);
        while (next != pending.actions.end()) (next++)->run();
    } catch (const std::exception& error) {
        fail(error);
        for (; next != pending.actions.end(); ++next) {
            if (!next->needs_entries) next->run();
        }
    }
}

bool JournalWriter::make_durable() {
    catch_up();
    sync();
    return !failure();
}

void JournalWriter::set_idle(bool is_idle) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_idle_, is_idle) && !is_idle) work_.notify_one();
}

void JournalWriter::keep_writing() {
    for (bool last = false; !last;) {
        std::unique_lock lock(mutex_);
        // After a write it rests, so that a stream of small entries costs few wake-ups.
        resting_ = true;
        work_.wait_for(lock, writers_rest, [this] { return closing_ || backlog_ > worth_a_write; });
        resting_ = false;
        work_.wait_for(lock, sync_period / 2, [this] { return closing_ || !pending_.empty(); });
        work_.wait_for(lock, idle_write_period,
                       [this] { return closing_ || !is_idle_ || !pending_.actions.empty(); });
        last = closing_;
        lock.unlock();
        catch_up();
    }
}

void JournalWriter::keep_syncing() {
    const std::future<void> all_written = all_written_.get_future();
    std::uint64_t synced = 0;
    for (bool last = false; !last;) {
        last = all_written.wait_for(sync_period) == std::future_status::ready;
        const std::uint64_t written = journal_written_;
        if (std::exchange(synced, written) != written) sync();
    }
}

void JournalWriter::fail(const std::exception& error) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = error.what();
    pending_.journal = pending_.output = {};
    std::erase_if(pending_.actions, [](const Action& action) { return action.needs_entries; });
    backlog_ = 0;
}

// Output first: an entry must never refer to bytes that are not there.
void JournalWriter::write(const Pending& pending) {
    if (pending.empty()) return;
    run_.claim->verify_if_due();
    if (pending.journal.empty() && pending.output.empty()) return;
    // Gruppetto 0.1 knows nothing of claims.
    if (file_size(run_.journal.get()) != journal_written_)
        run_.claim->give_up("has a journal that another process has changed");
    write_all(run_.output.get(), pending.output, run_.name + "/output");
    write_all(run_.journal.get(), pending.journal, run_.name + "/journal");
    journal_written_ += pending.journal.size();
    backlog_ -= pending.journal.size() + pending.output.size();
}

void JournalWriter::sync() {
    for (const Fd* file : {&run_.output, &run_.journal}) {
        if (fdatasync(file->get()) != 0 && errno != EINVAL) {
            fail(std::system_error(errno, std::generic_category(), "cannot write to " + run_.name));
        }
    }
}

}  // namespace gruppetto
