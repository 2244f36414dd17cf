// gruppetto train: a model from past runs and traces, with its scores on jobs that it has not seen.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "learning/training/orders.hpp"
#include "learning/training/trainer.hpp"
#include "table_options.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace learning {
namespace {

constexpr std::size_t least_tasks_of_a_job = 5;

struct TrainRequest {
    std::string policy;
    std::vector<std::string> sources;
    std::string comment;
    std::optional<std::string> model_path;
    std::optional<double> slowest;
    bool json = false;
};

TrainRequest parse_train_request(const Arguments& arguments) {
    using Text = const std::string&;
    TrainRequest request;
    CommandLine line(
        "Usage: gruppetto train POLICY (RUN | --trace PATH)... [--model FILE]\n\n"
        "Trains hml, classifier:kind=KIND, wrangler or priority, and scores it on jobs that it "
        "has\n"
        "not seen. nurd, which learns while it runs, and a POLICY with model=FILE are only scored.",
        "Example: gruppetto train classifier:kind=forest gruppetto-runs/* --model forest.model");
    line.option(
        "--trace", "PATH", [&](Text path) { request.sources.push_back(path); },
        "A trace in CSV, or its folder; may be repeated");
    add_comment_option(line, request.comment);
    line.option(
        "--model", "FILE", [&](Text path) { request.model_path = path; },
        "Where to write the model, which is trained on all the jobs");
    line.option(
        "--slowest", "SHARE",
        [&](Text text) {
            request.slowest = parse_number(text);
            if (!request.slowest || *request.slowest <= 0 || *request.slowest > 0.5)
                throw UsageError(fmt::format(
                    "--slowest takes a share over 0 and up to 0.5, not '{}'", printable(text)));
        },
        "The stragglers are this share of each job, such as 0.1\n(default: attempts over 1.3 times "
        "the job's median)");
    line.flag("--json", request.json, "The scores as an object, with F1 against latency");
    const Arguments words = line.parse(arguments);
    if (words.empty() || words.size() + request.sources.size() < 2)
        throw UsageError("usage: gruppetto train POLICY (RUN | --trace PATH)... [--model FILE]");
    request.policy = words.front();
    request.sources.insert(request.sources.end(), words.begin() + 1, words.end());
    return request;
}

// Checks the request, and returns whether there is a model to train.
bool check_train_request(const TrainRequest& request, const ParsedPolicy& chosen) {
    const std::string_view name = chosen.policy.name;
    if (name != "hml" && name != "classifier" && name != "wrangler" && name != "priority" &&
        name != "nurd") {
        throw UsageError(fmt::format(
            "policy {} learns nothing; train takes hml, classifier, nurd, wrangler or priority",
            name));
    }
    if (name != "nurd" && chosen.arguments.text("model").empty()) {
        if (name == "classifier") chosen.arguments.choice("kind", classifier_kinds());
        return true;
    }
    check_policy(request.policy);
    if (request.model_path) {
        throw UsageError(
            name == "nurd"
                ? "nurd learns while it runs and has no model; without --model it is scored"
                : "a policy with model= is only scored; leave out either that or --model");
    }
    return false;
}

// Refuses a source that is given twice, because its jobs would be tested on themselves.
std::vector<RecordedJob> read_sources(const TrainRequest& request) {
    std::vector<RecordedJob> jobs;
    std::set<std::filesystem::path> seen;
    for (const std::string& source : request.sources) {
        std::error_code ignored;
        std::filesystem::path place = std::filesystem::canonical(source, ignored);
        if (place.filename() == "tasks.csv") place = place.parent_path();
        if (!place.empty() && !seen.insert(place).second)
            throw UsageError(fmt::format("{} is given twice", printable(source)));
        for (RecordedJob& job : read_recorded_jobs(source, request.comment))
            jobs.push_back(std::move(job));
    }
    return jobs;
}

struct ScoreRow {
    std::string name;
    Values figures;
    Curve curve{};
};

struct ScoreTable {
    std::vector<std::string> columns;
    std::vector<ScoreRow> rows{};
};

ScoreRow row_of(std::string name, const Scores& scores, Curve curve = {}) {
    return {std::move(name),
            {scores.precision, scores.recall, scores.f1, scores.accuracy, scores.latency},
            std::move(curve)};
}

ScoreTable detection_table(const ParsedPolicy& chosen, const LabelledJobs& labelled_jobs,
                           const ScoreHistories& histories) {
    const Scores own = scores_at(histories, 0);
    ScoreTable table{{"precision", "recall", "f1", "accuracy", "detection_latency"}};
    table.rows.push_back(row_of(std::string(chosen.policy.name), own, curve_of(histories)));
    if (chosen.policy.name == "hml") {
        const ScoreHistories direct =
            histories_of(labelled_jobs, *predictor_for(chosen, std::nullopt));
        table.rows.push_back(row_of("hml without a model", scores_at(direct, 0), curve_of(direct)));
    }
    for (const auto& [name, curve] :
         {std::pair("age alone, as early", curve_of_age_rules(labelled_jobs)),
          std::pair("age in hindsight, as early", curve_of_hindsight(labelled_jobs))}) {
        if (!curve.empty())
            table.rows.push_back(
                row_of(name, best_within(curve, std::fmax(own.latency, 0)), curve));
    }
    table.rows.push_back(row_of("flag nothing", scores_at(histories, never)));
    return table;
}

// The makespans relative to those of "largest first", as geometric means.
ScoreTable order_table(const std::vector<std::pair<const LabelledJob*, Formula>>& tests) {
    ScoreTable table{{"makespan_cpu", "makespan_cpu_gpu"},
                     {{"priority", {}}, {"largest first", {1, 1}}, {"in order", {}}}};
    for (const std::vector<VirtualWorker>& workers : {workers_with(0, 1), workers_with(2, 5)}) {
        double learned = 0, in_order = 0;
        for (const auto& [labelled_job, formula] : tests) {
            const Seconds largest_first =
                makespan_under(std::nullopt, true, *labelled_job->job, workers);
            learned += std::log(makespan_under(formula, true, *labelled_job->job, workers) /
                                largest_first);
            in_order += std::log(makespan_under(std::nullopt, false, *labelled_job->job, workers) /
                                 largest_first);
        }
        table.rows[0].figures.push_back(std::exp(learned / static_cast<double>(tests.size())));
        table.rows[2].figures.push_back(std::exp(in_order / static_cast<double>(tests.size())));
    }
    return table;
}

ScoreTable score(const ParsedPolicy& chosen, bool trains, const LabelledJobs& labelled_jobs) {
    const std::string_view name = chosen.policy.name;
    std::optional<Model> given;
    if (!trains && name != "nurd") given = load_model(chosen.arguments.text("model"), name);
    if (name != "priority") {
        return detection_table(chosen, labelled_jobs,
                               trains ? cross_validate(chosen, labelled_jobs)
                                      : histories_of(labelled_jobs, *predictor_for(chosen, given)));
    }
    std::vector<std::pair<const LabelledJob*, Formula>> tests;
    const Fold untrained{{}, labelled_jobs};
    for (const Fold& fold : trains ? folds_of(labelled_jobs) : std::vector<Fold>(1, untrained)) {
        const Formula formula =
            given ? std::get<Formula>(given->learned) : fit_formula(fold.training);
        for (const LabelledJob* labelled_job : fold.test) tests.emplace_back(labelled_job, formula);
    }
    return order_table(tests);
}

std::string table_text(const ScoreTable& table) {
    std::string text = fmt::format("{:26}", "");
    for (const std::string& column : table.columns) text += "  " + fmt::format("{:>6}", column);
    for (const ScoreRow& row : table.rows) {
        text += fmt::format("\n{:26}", row.name);
        for (std::size_t at = 0; at < row.figures.size(); ++at) {
            const double figure = row.figures[at];
            text +=
                fmt::format("  {:>{}}", std::isnan(figure) ? "-" : fmt::format("{:.3f}", figure),
                            std::max<std::size_t>(table.columns[at].size(), 6));
        }
    }
    return text + "\n";
}

nlohmann::ordered_json table_json(const ScoreTable& table) {
    auto rows = nlohmann::ordered_json::array();
    for (const ScoreRow& row : table.rows) {
        nlohmann::ordered_json json{{"name", row.name}};
        for (std::size_t at = 0; at < row.figures.size(); ++at)
            json[table.columns[at]] = row.figures[at];
        for (const Scores& point : row.curve)
            json["curve"].push_back(Values{point.latency, point.f1});
        rows.push_back(json);
    }
    return rows;
}

std::string write_model(const ParsedPolicy& chosen, const LabelledJobs& labelled_jobs,
                        const std::string& path) {
    const bool orders = chosen.policy.name == "priority";
    const Model model = orders ? Model{.policy = "priority", .learned = fit_formula(labelled_jobs)}
                               : train_model(chosen, labelled_jobs);
    save_model(model, path);
    std::vector<std::string> names;
    names.reserve(model.inputs.size());
    for (const Input& input : model.inputs) names.push_back(input.name);
    return fmt::format("wrote {}, which uses {}", printable(path, 4096),
                       orders ? std::get<Formula>(model.learned).text() : join(names, ", "));
}

int train(const TrainRequest& request) {
    const ParsedPolicy chosen = parse_policy(request.policy);
    const bool trains = check_train_request(request, chosen);
    const std::vector<RecordedJob> jobs = read_sources(request);
    std::deque<LabelledJob> labelled;
    LabelledJobs labelled_jobs;
    std::size_t attempts = 0, stragglers = 0;
    for (const RecordedJob& job : jobs) {
        const LabelledJob& labelled_job = labelled.emplace_back(job, request.slowest);
        if (labelled_job.labelled < least_tasks_of_a_job) continue;
        labelled_jobs.push_back(&labelled_job);
        attempts += labelled_job.labelled;
        stragglers += labelled_job.stragglers;
    }
    if (labelled_jobs.empty()) {
        throw UsageError(
            fmt::format("too little data: no job has {} finished tasks that were timed one by one",
                        least_tasks_of_a_job));
    }

    const ScoreTable table = score(chosen, trains, labelled_jobs);
    const std::string written =
        request.model_path ? write_model(chosen, labelled_jobs, *request.model_path) : "";
    const nlohmann::ordered_json json{{"jobs", labelled_jobs.size()},
                                      {"attempts", attempts},
                                      {"stragglers", stragglers},
                                      {"scores", table_json(table)}};
    const std::string heading =
        fmt::format("{} among {} in {}{}\n", counted(stragglers, "straggler"),
                    counted(attempts, "attempt"), counted(labelled_jobs.size(), "job"),
                    trains ? ", each scored by a model that has not seen it" : "");
    write_all(STDOUT_FILENO, request.json ? json.dump() + "\n" : heading + table_text(table),
              "standard output");
    if (!written.empty()) say(written);
    return exit_code::success;
}

}  // namespace
}  // namespace learning

int train_verb(const Arguments& arguments) {
    return learning::train(learning::parse_train_request(arguments));
}

}  // namespace gruppetto
