// The output of `sacct --parsable2`. Each job array is a job, and its elements are the tasks.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "probes/slurm_duration.hpp"
#include "sim/trace_table.hpp"

namespace gruppetto::sim {
namespace {

constexpr std::string_view sacct_command =
    "sacct --parsable2 --format=JobID,State,Start,End,Elapsed --jobs=JOB";
constexpr Seconds under_a_second = 0.5;  // assumed for a duration that sacct shows as 0

// Slurm's standard form, or Unix time under SLURM_TIME_FORMAT=%s.
std::optional<Seconds> parse_moment(std::string_view text) {
    if (const auto unix_time = parse_count(text)) return static_cast<Seconds>(*unix_time);
    std::string moment(text);
    std::replace(moment.begin(), moment.end(), ' ', 'T');
    std::tm parts{};
    const char* end = strptime(moment.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    if (end == nullptr || *end != '\0') return std::nullopt;
    return static_cast<Seconds>(timegm(&parts));
}

struct IndexRange {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint64_t step = 1;

    std::uint64_t count() const { return (last - first) / step + 1; }
    bool contains(std::uint64_t index) const {
        return first <= index && index <= last && (index - first) % step == 0;
    }
};

// Reads a list of array indices such as "[2-6,9%3]". sacct cuts long lists short, so what cannot be
// read is skipped.
std::vector<IndexRange> parse_ranges(std::string_view list) {
    std::vector<IndexRange> ranges;
    for (const std::string_view range : split(list.substr(1, list.find_first_of("%]") - 1), ',')) {
        const auto stepped = split(range, ':');
        const auto ends = split(stepped[0], '-');
        const auto first = parse_count(ends.front());
        const auto last = parse_count(ends.back());
        const std::uint64_t step = stepped.size() > 1 ? parse_count(stepped[1]).value_or(0) : 1;
        if (first && last && *first <= *last && step > 0) ranges.push_back({*first, *last, step});
    }
    return ranges;
}

struct ArrayElement {
    Seconds duration = unknown;  // known only if it completed
    Seconds start = unknown;
};

struct JobArray {
    std::map<std::uint64_t, ArrayElement> elements;
    std::vector<IndexRange> waiting;  // may still list elements that have started
};

class SacctReader {
public:
    explicit SacctReader(const TextFile& source) : table_(source, {"jobid"}) {
        const bool timed = elapsed_ != TraceTable::absent || raw_ != TraceTable::absent ||
                           (start_ != TraceTable::absent && end_ != TraceTable::absent);
        if (state_ == TraceTable::absent || !timed) {
            throw UsageError(fmt::format("{} lacks the column {}; make it with `{}`", source.name,
                                         timed ? "State" : "Elapsed", sacct_command));
        }
        while (table_.next_row()) take_row();
    }

    // By the array's job id. Jobs that are in no array are gathered under 0.
    std::map<std::uint64_t, JobArray> arrays;

private:
    void take_row() {
        const std::string_view id = table_.text(id_);
        const auto parts = split(id, '_');
        const bool in_array = parts.size() == 2;
        const auto job = parse_count(id.substr(0, id.find_first_of("_.+")));
        if (!job) table_.refuse(id_, "a job's id");
        if (in_array && parts[1].starts_with('[')) {
            for (const IndexRange& range : parse_ranges(parts[1]))
                arrays[*job].waiting.push_back(range);
            return;
        }
        if (id.find('.') != std::string_view::npos) return;  // a step of a job
        const auto index = in_array ? parse_count(parts[1]) : job;
        if (!index) table_.refuse(id_, "a job's id");
        ArrayElement& element = arrays[in_array ? *job : 0].elements[*index];
        const std::string state = lower_case(table_.text(state_));
        const std::string word = state.substr(0, state.find(' '));  // as in "CANCELLED by 0"
        if (word.empty() ||
            word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_+") != std::string::npos) {
            table_.refuse(state_, "a state such as COMPLETED");
        }
        if (state == "completed" || state == "cd") {
            element = {std::max(duration(), under_a_second), moment(start_)};
        }
    }

    Seconds moment(TraceTable::Column column) const {
        if (column == TraceTable::absent) return unknown;
        const auto time = parse_moment(table_.text(column));
        if (!time) table_.refuse(column, "a time such as 2026-03-01T14:05:09");
        return *time;
    }

    // Prefers Elapsed to End minus Start, because it leaves out suspensions and changes of the
    // clock.
    Seconds duration() {
        TraceTable::Column column = end_;
        Seconds seconds = unknown;
        if (raw_ != TraceTable::absent) {
            seconds = table_.number(column = raw_);
        } else if (elapsed_ != TraceTable::absent) {
            seconds = parse_slurm_duration(table_.text(column = elapsed_)).value_or(unknown);
        } else {
            seconds = moment(end_) - moment(start_);
        }
        if (!(seconds >= 0 && seconds <= longest_task)) {
            table_.refuse(column, column == end_ ? "a likely end for its start" : "a duration");
        }
        return seconds;
    }

    TraceTable table_;
    TraceTable::Column id_ = table_.column("jobid");
    TraceTable::Column state_ = table_.column("state");
    TraceTable::Column start_ = table_.column("start");
    TraceTable::Column end_ = table_.column("end");
    TraceTable::Column elapsed_ = table_.column("elapsed");
    TraceTable::Column raw_ = table_.column("elapsedraw");
};

Job job_of_array(std::uint64_t id, const JobArray& array) {
    Job job{.name = id == 0 ? "jobs" : std::to_string(id),

            .progress = Progress::none};
    for (const IndexRange& range : array.waiting) job.left_out += range.count();
    std::vector<Span> spans;
    for (const auto& [index, element] : array.elements) {
        for (const IndexRange& range : array.waiting) {
            if (range.contains(index)) --job.left_out;
        }
        if (std::isnan(element.duration)) {
            ++job.left_out;
            continue;
        }
        job.tasks.push_back({element.duration});
        if (!std::isnan(element.start)) {
            spans.push_back({element.start, element.start + element.duration});
        }
    }
    job.workers = most_at_once(spans);
    return job;
}

}  // namespace

bool is_sacct_output(const TextFile& source) {
    if (TraceTable::has_header(source, {"job", "task"})) return false;
    if (TraceTable::has_header(source, {"jobid"})) return true;
    // Without --parsable2, sacct pads its columns with blanks and cuts long values short.
    if (trim(source.text).starts_with("JobID ")) {
        throw UsageError(fmt::format("{} has columns of fixed width; make it with `{}`",
                                     source.name, sacct_command));
    }
    return false;
}

std::vector<Job> read_sacct(const TextFile& source) {
    std::map<std::uint64_t, JobArray> arrays = SacctReader(source).arrays;
    if (arrays.size() > 1) arrays.erase(0);
    std::vector<Job> jobs;
    for (const auto& [id, array] : arrays) {
        Job job = job_of_array(id, array);
        if (!job.tasks.empty()) jobs.push_back(std::move(job));
    }
    if (jobs.empty()) throw UsageError(fmt::format("{} has no COMPLETED job", source.name));
    return jobs;
}

}  // namespace gruppetto::sim
