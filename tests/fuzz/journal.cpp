// The input is read as a journal. Then its entries are framed again with valid checksums, which a
// fuzzer could not guess, so that whatever trusts a sound record meets nonsense too.
#include <cmath>

#include "base/controls.hpp"
#include "base/errors.hpp"
#include "fuzz.hpp"
#include "record/energy.hpp"
#include "record/kept_values.hpp"
#include "record/summary.hpp"
#include "record/value_text.hpp"

namespace gruppetto {
namespace {

void check_tasks(const History& history) {
    for (TaskNumber task = 1; task <= history.last_task(); ++task) {
        const auto group = history.group_of(task);
        require(!group ? history.status(task) == TaskStatus::absent : group->tasks().contains(task),
                "a known task lies in its group");
    }
}

void check_figures(const History& history) {
    const Summary summary = summarise(history);
    require(summary.tasks() <= history.last_task(), "no task is counted twice");
    for (const double figure :
         {summary.makespan, summary.busy_seconds, summary.wasted_seconds, summary.energy_joules,
          summary.wasted_joules, summary.useful_joules}) {
        require(std::isfinite(figure) && figure >= 0, "figures are finite and not negative");
    }
    for (const std::string& line : describe(summary)) {
        require(line.find_first_of("\n\r\x1b") == std::string::npos,
                "text cannot steer a terminal");
    }
}

void check_value(const KeptSide& side, std::string_view bytes) {
    if (!side.layout) return;
    require(is_value_of(*side.layout, bytes), "a kept value fits its type");
    require(!has_controls(brief_value(*side.layout, bytes)), "a value cannot steer a terminal");
}

void check_values(const History& history) {
    const KeptValues values(history);
    for (const KeptKernel& kernel : values.kernels()) {
        TaskNumber last = 0;
        values.visit(kernel, kernel.with_result, [&](TaskNumber task, auto input, auto result) {
            require(std::exchange(last, task) < task, "rows are in order of their tasks");
            check_value(kernel.input, input);
            check_value(kernel.result, result);
        });
    }
}

void read(std::string_view journal) {
    constexpr std::uint64_t output_size = 1000;
    try {
        const History history(journal, output_size);
        require(history.sound_end() <= journal.size(), "the sound part lies within the file");
        require(history.sound_end() == journal.size() || !history.complaints().empty(),
                "damage is reported");
        check_tasks(history);
        check_figures(history);
        check_values(history);
    } catch (const UsageError&) {
        return;
    }
}

// Takes the records' own boundaries where the input has them, so that a real journal is a seed.
Bytes with_valid_checksums(std::string_view input) {
    constexpr std::string_view marker = "\xF7GR\x9D";
    constexpr std::size_t record_header_size = 16;
    Bytes journal = journal_header();
    for (std::size_t start = input.find(marker); start < input.size();) {
        const std::size_t end = std::min(input.find(marker, start + 1), input.size());
        const std::size_t content = std::min(start + record_header_size, end);
        append_raw_record(journal, journal.size(), input.substr(content, end - content));
        start = end;
    }
    return journal;
}

}  // namespace

void fuzz(std::string_view input) {
    read(input);
    read(with_valid_checksums(input));
}

}  // namespace gruppetto
