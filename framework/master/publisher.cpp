#include "master/publisher.hpp"

#include "base/awake_clock.hpp"
#include "base/waiting.hpp"

namespace gruppetto {
namespace {

// False if the queues have not finished within `patience` of the call to hurry.
bool await_readers(std::initializer_list<const WorkQueue*> queues, const std::atomic<bool>& hurry,
                   Seconds patience) {
    const auto has_finished = [](const WorkQueue* queue) { return queue->has_done(queue->last()); };
    AwakeClock clock;
    for (Seconds give_up_at = never; !std::all_of(queues.begin(), queues.end(), has_finished);) {
        const Seconds now = clock.now();
        if (hurry) give_up_at = std::min(give_up_at, now + patience);
        if (now > give_up_at) return false;
        sleep_for(poll_pause(now));
    }
    return true;
}

}  // namespace

void Publisher::change_files(TaskNumber task, Action action, Receipt* receipt) {
    if (receipt != nullptr) {
        receipt->files = files_.post(std::move(action), task);
    } else {
        chores_.post(std::move(action), task);
    }
}

void Publisher::wait_for_files() {
    for (WorkQueue* queue : {&files_, &chores_}) queue->wait_for(queue->last());
}

// The two streams keep their common order, as they often share a terminal, until one falls behind.
WorkQueue::Mark Publisher::on_console(Stream stream, Action action) {
    WorkQueue& other = stream == Stream::out ? err_ : out_;
    return (stream == Stream::out ? out_ : err_)
        .post([&other, before = other.last(), action = std::move(action)] {
            other.wait_unless_behind(before);
            action();
        });
}

void Publisher::print(Stream stream, Text text, Receipt* receipt) {
    const WorkQueue::Mark files = receipt != nullptr ? receipt->files.load() : 0;
    const WorkQueue::Mark mark = on_console(stream, [this, stream, files, text = std::move(text)] {
        files_.wait_for(files);
        if (!output_given_up_) console_.print(text(), stream == Stream::err);
    });
    if (receipt != nullptr) (stream == Stream::out ? receipt->out : receipt->err) = mark;
}

void Publisher::say(Text message) {
    on_console(Stream::err, [this, message = std::move(message)] { console_.say(message()); });
}

void Publisher::show(const Status& status) {
    // A pager that has stopped reading owns the terminal.
    if (out_.is_behind() || status_pending_.exchange(true)) return;
    on_console(Stream::err, [this, status] {
        console_.show(status);
        status_pending_ = false;
    });
}

void Publisher::end_job() {
    on_console(Stream::err, [this] { console_.end_job(); });
}

void Publisher::wait_for(const Receipt* receipt) {
    if (receipt != nullptr) {
        files_.wait_for(receipt->files);
        out_.wait_for(receipt->out);
        err_.wait_for(receipt->err);
    }
    for (WorkQueue* queue : {&log_, &out_, &err_}) queue->wait_unless_behind(queue->last());
}

bool Publisher::finish(const std::atomic<bool>& hurry) {
    constexpr Seconds time_for_readers = 1.5;
    wait_for(nullptr);
    output_given_up_ = !await_readers({&log_, &out_, &err_}, hurry, time_for_readers);
    return !output_given_up_ && !console_.output_failure();
}

void Publisher::last_words(const std::vector<std::string>& lines, const std::atomic<bool>& hurry) {
    constexpr Seconds time_for_readers = 0.5;
    end_job();
    for (const std::string& line : lines) say([line] { return line; });
    err_.wait_unless_behind(err_.last());
    await_readers({&err_}, hurry, time_for_readers);
}

std::optional<std::string> Publisher::failure() const {
    for (const WorkQueue* queue : {&files_, &chores_, &log_, &out_, &err_}) {
        if (auto failure = queue->failure()) return failure;
    }
    return std::nullopt;
}

}  // namespace gruppetto
