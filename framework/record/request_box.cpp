#include "record/request_box.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "record/run_claim.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_ending = ".part";
constexpr std::string_view answer_ending = ".answer";
constexpr std::string_view job_tasks_id = "job";

fs::path with_ending(fs::path path, std::string_view ending) {
    return path += ending;
}

// Owners are compared as the file system shows them, as its server may have other ids for users.
bool is_owners(const Fd& file, const fs::path& owned_file) {
    struct stat own {};
    struct stat model {};
    return fstat(file.get(), &own) == 0 && S_ISREG(own.st_mode) &&
           stat(owned_file.c_str(), &model) == 0 && own.st_uid == model.st_uid;
}

void write_private(
    const fs::path& path, std::string_view bytes,
    const std::function<void(const Fd&)>& check = [](const Fd&) {}) {
    const fs::path draft = with_ending(path, draft_ending);
    replace_file_by(path, draft, [&] {
        const Fd file = owned(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                              "cannot write " + draft.string());
        check(file);
        write_all(file.get(), bytes, draft);
    });
}

// They sort by time, as far as hosts' clocks agree.
std::string draw_request_id() {
    std::random_device random;
    return fmt::format("{:.6f}-{:08x}{:08x}", read_clock(CLOCK_REALTIME), random(), random());
}

}  // namespace

bool names_request(std::string_view name) {
    return !name.ends_with(draft_ending) && !name.ends_with(answer_ending) &&
           !name.starts_with('.');
}

PostedRequest::PostedRequest(RunFolder folder, const Request& request)
    : folder_(std::move(folder)), path_(folder_.requests() / draw_request_id()) {
    const std::string run = printable(folder_.path().string(), 4096);
    const Bytes bytes = seal_request(request, path_.filename().string());
    const auto refuse_stranger = [&](const Fd& file) {
        if (!is_owners(file, folder_.journal()))
            throw UsageError(run + " is another user's run, and only its owner can steer it");
    };
    // A holder removes the folder when it is empty, which it may be for a moment here.
    for (int tries_left = 20;; --tries_left) try {
            const bool has_made_folder = mkdir(folder_.requests().c_str(), 0777) == 0;
            if (!has_made_folder && errno != EEXIST) throw_errno("cannot make a folder");
            try {
                write_private(path_, bytes, refuse_stranger);
                return;
            } catch (const UsageError&) {
                if (has_made_folder) rmdir(folder_.requests().c_str());
                throw;
            }
        } catch (const std::system_error& error) {
            if (error.code() == std::errc::no_such_file_or_directory && tries_left > 0) continue;
            throw UsageError(
                fmt::format("cannot leave a request in {}: {}", run, error.code().message()));
        }
}

std::optional<Answer> PostedRequest::take_answer() const {
    const fs::path answer = with_ending(path_, answer_ending);
    const bool is_pending = static_cast<bool>(open_afresh(path_));
    const Fd file = open_afresh(answer);
    if (!file || !is_owners(file, folder_.journal())) {
        if (is_pending) return std::nullopt;
        throw std::runtime_error(fmt::format("the request {} has been removed without an answer",
                                             printable(path_.string(), 4096)));
    }
    const Bytes bytes = read_all(file.get(), answer);
    unlink(answer.c_str());
    if (!is_claimed(folder_)) rmdir(folder_.requests().c_str());
    return decode<Answer>(bytes);
}

void PostedRequest::make_durable() const {
    for (const fs::path& path : {path_, folder_.requests(), folder_.path()}) {
        const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
        if (file && fsync(file.get()) != 0 && errno != EINVAL)
            throw_errno("cannot write " + path.string());
    }
}

void PostedRequest::withdraw() const {
    unlink(path_.c_str());
    unlink(with_ending(path_, answer_ending).c_str());
}

RequestBox::RequestBox(RunFolder folder, std::function<void(std::string)> report)
    : folder_(std::move(folder)), report_(std::move(report)) {}

std::vector<RequestBox::Item> RequestBox::take_in() {
    std::vector<std::string> ids;
    std::error_code absent;
    for (fs::directory_iterator file(folder_.requests(), absent); file != fs::directory_iterator();
         file.increment(absent)) {
        std::string name = file->path().filename();
        if (names_request(name) && !immovable_.contains(name)) ids.push_back(std::move(name));
    }
    std::ranges::sort(ids);
    std::vector<Item> items;
    for (std::string& id : ids) {
        if (auto request = read(id)) items.push_back({std::move(id), std::move(*request)});
    }
    return items;
}

std::optional<Request> RequestBox::read(const std::string& id) try {
    const fs::path path = folder_.requests() / id;
    const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    // Any other trouble may pass, and the next look meets the file again.
    if (!file && errno != EACCES && errno != ELOOP && errno != ENXIO) return std::nullopt;
    if (!file || !is_owners(file, folder_.journal()))
        throw DecodeError("it is not a file of the run's owner");
    Request request = unseal_request(read_all(file.get(), path), id);
    if (std::holds_alternative<JobTasks>(request)) throw DecodeError("it is no request");
    return request;
} catch (const DecodeError& error) {
    set_aside(id, error.what());
    return std::nullopt;
} catch (const std::system_error&) {
    return std::nullopt;
}

void RequestBox::set_aside(const std::string& id, std::string_view why) {
    std::error_code stuck;
    fs::create_directory(folder_.refused_requests(), stuck);
    fs::rename(folder_.requests() / id, folder_.refused_requests() / id, stuck);
    if (stuck) immovable_.insert(id);
    const fs::path place = (stuck ? folder_.requests() : folder_.refused_requests()) / id;
    report_(fmt::format("warning: a request is refused, as {}; it is in {}", why,
                        printable(place.string(), 4096)));
}

void RequestBox::keep_refused(const std::string& id, std::string_view bytes,
                              std::string_view why) const {
    const fs::path place = folder_.refused_requests() / id;
    fs::create_directory(folder_.refused_requests());
    replace_file(place, with_ending(place, draft_ending), {bytes});
    report_(fmt::format("{}; they are in {}", why, printable(place.string(), 4096)));
}

void RequestBox::answer(const std::string& id, const Answer& answer) const {
    const fs::path request = folder_.requests() / id;
    const fs::path path = with_ending(request, answer_ending);
    if (!fs::exists(request)) return;  // it has been withdrawn
    unlink(with_ending(path, draft_ending).c_str());
    write_private(path, encode(answer));
    fs::remove(request);
}

void tidy_requests(const RunFolder& folder, bool requests_too) {
    constexpr std::chrono::hours longest_wait_for_answer(24);
    constexpr std::chrono::minutes longest_wait_for_master(1);
    std::error_code ignored;
    for (fs::directory_iterator file(folder.requests(), ignored); file != fs::directory_iterator();
         file.increment(ignored)) {
        const auto touched = fs::last_write_time(*file, ignored);
        if (ignored) continue;
        const auto age = fs::file_time_type::clock::now() - touched;
        if (names_request(file->path().filename().string())
                ? requests_too && age > longest_wait_for_master
                : age > longest_wait_for_answer)
            fs::remove(*file, ignored);
    }
    rmdir(folder.requests().c_str());
}

std::optional<JobTasks> read_job_tasks(const RunFolder& folder) try {
    const Fd file = open_afresh(folder.job_tasks());
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
    if (!file || !is_owners(file, folder.batch_script()))
        throw DecodeError("it is not a file of the run's owner");
    Request request = unseal_request(read_all(file.get(), folder.job_tasks()), job_tasks_id);
    if (auto* const tasks = std::get_if<JobTasks>(&request)) return std::move(*tasks);
    throw DecodeError("it holds something else");
} catch (const DecodeError& error) {
    throw UsageError(fmt::format("the tasks of the queued job cannot be read from {}: {}",
                                 printable(folder.job_tasks().string(), 4096), error.what()));
}

Bytes seal_job_tasks(JobTasks tasks) {
    return seal_request(std::move(tasks), job_tasks_id);
}

}  // namespace gruppetto
