#include "tasks/command_steps.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace gruppetto {
namespace {
constexpr std::uint64_t fewest_calls = 4;
constexpr std::size_t most_steps = 16;
constexpr std::size_t most_programs_counted = 4096;

using Programs = std::initializer_list<std::string_view>;
// The rest of their command only prepares the work.
const Programs preparing{"cd",     "pushd", "export", "source", ".",     "module", "ml", "set",
                         "ulimit", "mkdir", "conda",  "echo",   "touch", "cp",     "ln", "rm"};
// They run the next word that is no option, assignment or number.
const Programs running{"env",  "exec", "time",   "nice",   "timeout", "taskset", "numactl", "bash",
                       "sh",   "zsh",  "perl",   "python", "python.", "Rscript", "julia",   "java",
                       "ruby", "node", "octave", "srun",   "mpirun",  "mpiexec", "{mpirun}"};

bool is_among(const Programs& programs, std::string_view name) {
    return std::ranges::find(programs, name) != programs.end();
}

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool ends_command(char letter) {
    return letter == ';' || letter == '&' || letter == '|' || letter == '\n';
}

bool ends_word(char letter) {
    return letter == ' ' || letter == '\t' || letter == '(' || letter == ')' || letter == '"' ||
           letter == '\'' || ends_command(letter);
}

}  // namespace

std::string program_of(std::string_view command) {
    bool is_preparing = false;
    while (!command.empty()) {
        const auto length =
            static_cast<std::size_t>(std::ranges::find_if(command, ends_word) - command.begin());
        const std::string_view word = command.substr(0, length);
        if (!is_preparing && !word.empty() && !word.starts_with('-') && !is_digit(word[0]) &&
            word.find('=') == std::string_view::npos) {
            std::string name(word.substr(word.rfind('/') + 1));
            std::erase_if(name, is_digit);
            is_preparing = is_among(preparing, name);
            if (!is_preparing && !is_among(running, name)) return name;
        }
        if (length < command.size() && ends_command(command[length])) is_preparing = false;
        command.remove_prefix(std::min(length + 1, command.size()));
    }
    return {};
}

void CommandSteps::count(std::string_view command) {
    std::string program = program_of(command);
    if (calls_.size() < most_programs_counted || calls_.contains(program))
        ++calls_[std::move(program)];
}

void CommandSteps::settle() {
    std::vector<std::pair<std::string, std::uint64_t>> programs(calls_.begin(), calls_.end());
    const std::size_t called = std::exchange(calls_, {}).size();
    std::ranges::stable_sort(programs, std::greater{},
                             [](const auto& program) { return program.second; });
    if (!programs.empty()) first_name_ = programs[0].first;
    std::erase_if(programs, [](const auto& program) { return program.second < fewest_calls; });
    for (std::uint32_t step = 1; step < std::min(programs.size(), most_steps); ++step)
        steps_[programs[step].first] = StepId{step};
    if (first_name_.empty()) first_name_ = "commands";
    if (called > size()) first_name_ += " and others";
}

std::vector<std::string> CommandSteps::names() const {
    std::vector<std::string> names(size(), first_name_);
    for (const auto& [program, step] : steps_) names[index_of(step)] = program;
    return names;
}

StepId CommandSteps::step_of(std::string_view command) const {
    if (steps_.empty()) return {};
    const auto found = steps_.find(program_of(command));
    return found == steps_.end() ? StepId{} : found->second;
}

}  // namespace gruppetto
