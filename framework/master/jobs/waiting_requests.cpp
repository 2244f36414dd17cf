#include "master/jobs/waiting_requests.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "master/jobs/amendment.hpp"
#include "record/journal_writer.hpp"
#include "record/request_box.hpp"

namespace gruppetto {
namespace {

std::vector<WonAdditions> unserved_additions_in(const History& past) {
    std::vector<WonAdditions> unserved;

    if (past.has_kernels() || past.sessions().empty()) return unserved;
    past.replay_of<AttemptEnded, RequestServed>(Overloaded{
        [&](const AttemptEnded& ended) {
            if (ended.results.empty() ||
                past.status(ended.attempt.tasks.first) != TaskStatus::succeeded)
                return;
            unserved.emplace_back(ended.session, ended.attempt, ended.results);
        },
        [&](const RequestServed& served) {
            std::erase_if(unserved, [&](const auto& one) { return one.id == served.id; });
        }});
    return unserved;
}

class OfflineServer {
public:
    explicit OfflineServer(const WritableRun& run) : run_(run), journal_(run), index_(run.folder) {}

    Answer serve(const std::string& id, const std::function<Amendment(const Amender&)>& amend) try {
        const Amendment amendment = amend(Amender(index_));
        if (amendment.entries.size() == 0) return {};
        run_.claim->verify();
        amendment.set_files_aside(run_.folder);
        write(amendment.entries, {id, amendment.tasks});
        return {amendment.tasks};
    } catch (const UsageError& refusal) {
        return {{}, refusal.what()};
    }

    void write(const Transaction& entries, const RequestServed& served) {
        journal_.append(entries, served);
        journal_.catch_up();
        if (const auto failure = journal_.failure()) throw std::runtime_error(*failure);
        index_.catch_up();
    }

    void make_durable() {
        if (!journal_.make_durable()) throw std::runtime_error(journal_.failure().value());
    }

    void save_index_if_due() {
        if (index_.is_worth_saving()) index_.save();
    }

private:
    const WritableRun& run_;
    JournalWriter journal_;
    TaskIndex index_;
};

// A request may be about the tasks of a job that has yet to start.
void enter_tasks_of_job(OfflineServer& server, const WritableRun& run) {
    const std::optional<JobTasks> job = read_job_tasks(run.folder);
    if (!job || job->is_program || (job->overwrites && !run.past->history().sessions().empty()))
        return;
    const Answer answer =
        server.serve("job", [&](const Amender& each) { return each.enter(*job); });
    if (!answer.refusal.empty()) throw UsageError(answer.refusal);
    server.make_durable();
    unlink(run.folder.job_tasks().c_str());
}

}  // namespace

void serve_waiting_requests(WritableRun& run) {
    const History& past = run.past->history();
    RequestBox box(run.folder, [](const std::string& message) { say(message); });
    const std::vector<RequestBox::Item> requests = box.take_in();
    const std::vector<WonAdditions> unserved = unserved_additions_in(past);
    if (requests.empty() && unserved.empty()) return;

    std::map<std::string, Answer> answers;
    std::set<std::string> ids;
    for (const RequestBox::Item& item : requests) ids.insert(item.id);
    past.replay_only<RequestServed>([&](const RequestServed& served) {
        if (ids.contains(served.id)) answers[served.id] = {served.tasks};
    });
    {
        OfflineServer server(run);
        for (const WonAdditions& additions : unserved) {
            const Answer answer = server.serve(additions.id, [&](const Amender& amender) {
                return amender.add(additions.open());
            });
            if (!answer.refusal.empty())
                server.write(refuse_additions(additions, answer.refusal, box), {additions.id, {}});
        }
        enter_tasks_of_job(server, run);
        for (const RequestBox::Item& item : requests) {
            if (answers.contains(item.id)) continue;
            answers[item.id] = server.serve(
                item.id, [&](const Amender& amender) { return amender.amend(item.request); });
        }
        server.make_durable();
        server.save_index_if_due();
    }
    for (const auto& [id, answer] : answers) box.answer(id, answer);
    run.past = std::make_unique<StoredRun>(run.folder);
}

Transaction refuse_additions(const WonAdditions& additions, std::string_view why,
                             const RequestBox& box) {
    const std::string sentence =
        fmt::format("the tasks that task {} has added are refused: {}", additions.task, why);
    box.keep_refused(additions.id, additions.pieces, sentence);
    Transaction entries;
    entries.add(AdditionsRefused{additions.task, sentence});
    return entries;
}

}  // namespace gruppetto
