#include "record/task_index.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/page_releaser.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "record/journal.hpp"
#include "tasks/attributes.hpp"
#include "tasks/names.hpp"

namespace gruppetto {
namespace {

// The file of names starts with this. Its two lists follow, and then the globs.
struct NamesHead {
    std::uint64_t as_of = 0;
    std::uint64_t names = 0;
    std::uint64_t parents = 0;
    std::uint64_t glob_bytes = 0;

    void fields(auto& visit) { visit(as_of, names, parents, glob_bytes); }
};

Bytes seal_of_index(std::string_view content) {
    return encode(hash_bytes(content, hash_bytes("index of tasks " GRUPPETTO_VERSION)));
}

}  // namespace

TaskIndex::TaskIndex(const RunFolder& folder) try : folder_(folder) {
    if (!load()) {
        head_ = {};
        statuses_ = {};
        names_ = parents_ = {};
        saved_globs_ = {};
        journal_.emplace(folder_.journal());
    }
    read_new_records();
} catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("{} is not a run that can be read: {}",
                                 printable(folder.path().string()), error.what()));
}

std::uint64_t TaskIndex::fingerprint_at(std::uint64_t end) const {
    constexpr std::uint64_t length = 256;
    const std::string_view before = journal_->bytes().substr(0, end);
    return hash_bytes(before.substr(before.size() - std::min<std::size_t>(before.size(), length)));
}

// The journal is opened last, as it only grows.
bool TaskIndex::load() try {
    const Bytes states = try_read_file(folder_.index() / "states").value_or("");
    const std::string_view content =
        std::string_view(states).substr(std::min(states.size(), sizeof(std::uint64_t)));
    if (!states.starts_with(seal_of_index(content))) return false;
    Remainder cells;
    Decoder{content}(head_, cells);
    statuses_ = TaskStatuses(cells);

    if (head_.names_as_of > 0) {
        const std::string_view file = names_file_.emplace(folder_.index() / "names").bytes();
        NamesHead head;
        Decoder{file}(head);
        const std::uint64_t pairs = head.names + head.parents;
        // Names that were saved a moment later are as good.
        if (head.as_of < head_.names_as_of || std::max(head.names, head.parents) > file.size() ||
            file.size() - sizeof head - head.glob_bytes != pairs * sizeof(Pair))
            return false;
        const std::span all(reinterpret_cast<const Pair*>(file.data() + sizeof head), pairs);
        names_.saved = all.first(head.names);
        parents_.saved = all.subspan(head.names);
        saved_globs_ = file.substr(file.size() - head.glob_bytes);
    }
    journal_.emplace(folder_.journal());
    return head_.journal_end <= journal_->bytes().size() &&
           head_.fingerprint == fingerprint_at(head_.journal_end) &&
           head_.output_size <= folder_.output_size();
} catch (const std::exception&) {
    return false;
}

void TaskIndex::catch_up() {
    journal_.emplace(folder_.journal());
    read_new_records();
}

void TaskIndex::read_new_records() {
    const std::string_view journal = journal_->bytes();
    head_.output_size = folder_.output_size();
    PageReleaser pages(journal);
    const auto visit = [&](const Entry& entry, RecordPlace place) {
        pages.release_before(place.offset);
        ++records_;
        if (!is_plausible(entry, journal.size(), last_task())) return;
        statuses_.take(entry, head_.output_size);
        head_.placements.take(entry);
        if (const auto* started = std::get_if<SessionStarted>(&entry)) {
            head_.has_session = true;
            head_.kernels = started->kernels;
        }
        if (const auto* place_now = std::get_if<WorkFolder>(&entry)) head_.place = *place_now;
        if (const auto* declared = std::get_if<TaskDeclared>(&entry)) take(*declared, place.offset);
    };
    head_.journal_end = scan_journal(journal, visit, head_.journal_end).sound_end;
}

void TaskIndex::take(const TaskDeclared& declared, std::uint64_t offset) {
    if (!declared.name.empty()) names_.fresh.push_back({hash_bytes(declared.name), declared.task});
    const bool has_parents = !declared.parents.empty() || declared.parents_as != 0;
    // Only a task that is declared again can have had parents that it has no longer.
    if (has_parents || declared.task <= head_.last_declared)
        parents_.fresh.push_back({declared.task, offset});
    head_.last_declared = std::max(head_.last_declared, declared.task);
    if (declared.parents.empty() || declared.attributes.find_first_of("*?[") == std::string::npos)
        return;
    try {
        for (std::string& glob : split_globs(Attributes(declared.attributes)[Key::after])) {
            if (glob.find_first_of("*?[") != std::string::npos)
                fresh_globs_.insert(std::move(glob));
        }
    } catch (const UsageError&) {
        fresh_globs_.insert("*");  // a later version has written them
    }
}

std::vector<std::uint64_t> TaskIndex::Pairs::values_of(std::uint64_t key) const {
    std::vector<std::uint64_t> values;
    for (auto pair = std::ranges::lower_bound(saved, key, {}, &Pair::key);
         pair != saved.end() && pair->key == key; ++pair)
        values.push_back(pair->value);
    for (const Pair& pair : fresh) {
        if (pair.key == key) values.push_back(pair.value);
    }
    std::ranges::sort(values);
    return values;
}

// A task whose command has changed is dropped, and leaves its name to a new one.
TaskNumber TaskIndex::find(std::string_view word) const {
    if (const auto number = parse_count(word))
        return status(*number) == TaskStatus::absent ? 0 : *number;
    TaskNumber found = 0;
    for (const TaskNumber task : names_.values_of(hash_bytes(word))) {
        if (status(task) != TaskStatus::absent &&
            (found == 0 || status(task) != TaskStatus::dropped))
            found = task;
    }
    return found;
}

TaskNumber TaskIndex::task_meant_by(std::string_view word) const {
    if (const TaskNumber task = find(word); task != 0) return task;
    refuse_unknown_task(word, folder_, last_task());
}

void refuse_unknown_task(std::string_view word, const RunFolder& folder, TaskNumber tasks) {
    throw UsageError(fmt::format("{} has no task '{}'; it has {}",
                                 printable(folder.path().string()), printable(word),
                                 counted(tasks, "task")));
}

bool TaskIndex::has_open_parent(TaskNumber task) const {
    const auto declaration_of = [this](TaskNumber child, std::uint64_t before) {
        std::vector<std::uint64_t> offsets = parents_.values_of(child);
        std::erase_if(offsets, [&](std::uint64_t offset) { return offset >= before; });
        const auto entry =
            offsets.empty() ? std::nullopt : entry_at(journal_->bytes(), offsets.back());
        const auto* declared = entry ? std::get_if<TaskDeclared>(&*entry) : nullptr;
        return declared != nullptr ? std::pair(*declared, offsets.back())
                                   : std::pair(TaskDeclared{}, before);
    };
    auto [declared, offset] = declaration_of(task, UINT64_MAX);
    if (declared.parents_as != 0) declared = declaration_of(declared.parents_as, offset).first;
    for (const TaskRange range : declared.parents) {
        for (TaskNumber parent = range.first; parent < range.end(); ++parent) {
            if (status(parent) != TaskStatus::succeeded) return true;
        }
    }
    return false;
}

std::set<std::string> TaskIndex::all_globs() const {
    std::set<std::string> globs = fresh_globs_;
    for (const std::string_view glob : split(saved_globs_, '\n')) globs.emplace(glob);
    globs.erase("");
    return globs;
}

bool TaskIndex::is_matched_by_glob(const std::string& name) const {
    const auto matches = [&](std::string_view glob) {
        return fnmatch(std::string(glob).c_str(), name.c_str(), 0) == 0;
    };
    return std::ranges::any_of(fresh_globs_, matches) ||
           std::ranges::any_of(split(saved_globs_, '\n'), matches);
}

std::uint64_t TaskIndex::records_between_saves(TaskNumber tasks) {
    // A save takes time in proportion to the tasks, which should not outweigh the records
    // themselves.
    return std::max<std::uint64_t>(4096, tasks / 256);
}

void TaskIndex::Pairs::write_to(int file) {
    constexpr std::size_t pairs_per_write = 1U << 16U;
    std::ranges::sort(fresh);
    std::vector<Pair> block;
    auto old = saved.begin();
    for (auto young = fresh.begin(); old != saved.end() || young != fresh.end(); block.clear()) {
        while (block.size() < pairs_per_write && (old != saved.end() || young != fresh.end())) {
            const bool takes_old = young == fresh.end() || (old != saved.end() && *old < *young);
            block.push_back(takes_old ? *old++ : *young++);
        }
        write_all(file, {reinterpret_cast<const char*>(block.data()), block.size() * sizeof(Pair)},
                  "the index");
    }
}

// It is too large to be checked on each reading, so it reaches the disk before it gets its name.
void TaskIndex::save_names() {
    const std::set<std::string> distinct = all_globs();
    const std::string globs = join({distinct.begin(), distinct.end()}, "\n");
    const std::filesystem::path draft = folder_.index() / "names.part";
    replace_file_by(folder_.index() / "names", draft, [&] {
        const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
        write_all(file.get(),
                  encode(NamesHead{head_.journal_end, names_.saved.size() + names_.fresh.size(),
                                   parents_.saved.size() + parents_.fresh.size(), globs.size()}),
                  draft);
        names_.write_to(file.get());
        parents_.write_to(file.get());
        write_all(file.get(), globs, draft);
        fdatasync(file.get());
    });
    head_.names_as_of = head_.journal_end;
}

void TaskIndex::save() try {
    std::filesystem::create_directory(folder_.index());
    if (!names_.fresh.empty() || !parents_.fresh.empty()) save_names();
    head_.fingerprint = fingerprint_at(head_.journal_end);
    const Bytes content = encode(head_).append(statuses_.bytes());
    replace_file(folder_.index() / "states", folder_.index() / "states.part",
                 {seal_of_index(content), content});
} catch (const std::system_error&) {
    return;  // readers go on with the old one
}

}  // namespace gruppetto
