// RUN/requests/: how a request gets from any host to whoever holds the run's claim.
//
// The asker leaves the file ID. The holder journals what follows from it, together with the id,
// then leaves ID.answer and removes the request. After a crash in between, the next holder finds
// the id in the journal and only answers. Files count only if they are the journal's owner's.
#pragma once

#include <functional>
#include <set>

#include "base/file.hpp"
#include "record/requests.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

// Whether a file of that name is one, and no draft or answer.
bool names_request(std::string_view name);

// The asker's side.
class PostedRequest {
public:
    // The run must have a journal. Throws UsageError.
    PostedRequest(RunFolder folder, const Request& request);

    // Removes the answer once it is there, and the folder if no holder is left to. Throws
    // UsageError if the request has gone without one.
    std::optional<Answer> take_answer() const;
    // For an asker who does not wait for the answer.
    void make_durable() const;
    void withdraw() const;

private:
    RunFolder folder_;
    std::filesystem::path path_;
};

// The holder's side.
class RequestBox {
public:
    struct Item {
        std::string id;
        Request request;
    };

    // `report` is told of each file that is set aside.
    RequestBox(RunFolder folder, std::function<void(std::string)> report);

    // The oldest first. What is damaged or another user's is moved to RUN/refused/.
    std::vector<Item> take_in();
    // Due once the request's entries are on disk.
    void answer(const std::string& id, const Answer& answer) const;
    // Keeps a request that has no file, and that cannot be served.
    void keep_refused(const std::string& id, std::string_view bytes, std::string_view why) const;

private:
    std::optional<Request> read(const std::string& id);
    void set_aside(const std::string& id, std::string_view why);

    RunFolder folder_;
    std::function<void(std::string)> report_;
    std::set<std::string> immovable_;
};

// Removes the answers that nobody has fetched for long, and the folder if it is empty. With
// `requests_too` it also removes requests that nobody is waiting for any more.
void tidy_requests(const RunFolder& folder, bool requests_too = false);

// Throws UsageError for a file that is damaged or another user's.
std::optional<JobTasks> read_job_tasks(const RunFolder& folder);
Bytes seal_job_tasks(JobTasks tasks);

}  // namespace gruppetto
