// Does what follows from journalled facts: moves folders, writes checkpoints and the job log, and
// prints. Each of these can block for long, on a file server or on a reader such as `less`, so each
// has a queue of its own and holds up none of the others.
#pragma once

#include "master/console.hpp"
#include "master/jobs/receipt.hpp"
#include "master/work_queue.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

class Publisher {
public:
    using Action = std::function<void()>;
    using Text = std::function<std::string()>;  // read only when its turn comes

    explicit Publisher(MessageSink messages) : console_(std::move(messages)) {}

    // Changes for different tasks overlap, as each may take a round trip to a server.
    // Those without a receipt, such as a large checkpoint's, never delay a result.
    void change_files(TaskNumber task, Action action, Receipt* receipt);
    void log(Action action) { log_.post(std::move(action)); }
    // After the receipt's files, so that whoever reads a task's output finds its folder.
    void print(Stream stream, Text text, Receipt* receipt = nullptr);
    void say(Text message);
    void show(const Status& status);
    void end_job();

    // Waits for what the receipt names, and for the rest unless that is held up.
    void wait_for(const Receipt* receipt);
    void wait_for_files();
    // Waits for all. Once `hurry` is set, readers have only a moment left. False if output is lost.
    bool finish(const std::atomic<bool>& hurry);
    bool has_given_up() const { return output_given_up_; }
    void last_words(const std::vector<std::string>& lines, const std::atomic<bool>& hurry);
    std::optional<std::string> failure() const;

private:
    static constexpr std::size_t most_calls_at_once = 32;

    WorkQueue::Mark on_console(Stream stream, Action action);

    Console console_;
    std::atomic<bool> status_pending_{false};
    std::atomic<bool> output_given_up_{false};
    WorkQueue files_{most_calls_at_once};
    WorkQueue chores_{most_calls_at_once / 2};
    WorkQueue log_;
    WorkQueue out_;
    WorkQueue err_;
};

}  // namespace gruppetto
