#include "launch/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// CLI11's own layout differs between its versions, and the man page and the completion read this.
std::string list_options(const CLI::App& app) {
    constexpr std::size_t column = 28;
    const std::string next_line = '\n' + std::string(column, ' ');
    std::string text = "\nOptions:\n";
    for (const CLI::Option* option : app.get_options()) {
        std::string names = "  " + option->get_name(false, true);
        if (option->get_expected_min() > 0) names += ' ' + option->get_type_name();
        text += names;
        text += names.size() < column ? std::string(column - names.size(), ' ') : next_line;
        for (const char letter : option->get_description())
            text += letter == '\n' ? next_line : std::string(1, letter);
        text += '\n';
    }
    return text;
}

}  // namespace

UnknownOption::UnknownOption(const std::string& option, std::string after, bool is_late)
    : UsageError("unknown option " + printable(option) + "; --help lists the options"),
      word(option),
      next(std::move(after)),
      follows_positional(is_late) {}

CommandLine::CommandLine(std::string introduction, std::string epilogue)
    : app_(std::make_unique<CLI::App>()),
      introduction_(std::move(introduction)),
      epilogue_(std::move(epilogue)) {
    app_->allow_extras();
}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string& names, bool& value, const std::string& help) {
    app_->add_flag(names, value, help);
}

void CommandLine::flag_with_value(const std::string& names, Setter set, const std::string& help) {
    app_->add_flag(names)->description(help)->each(std::move(set));
}

void CommandLine::option(const std::string& names, const std::string& value_name, Setter set,
                         const std::string& help) {
    const auto set_each = [this, name = names.substr(names.rfind(',') + 1),
                           set = std::move(set)](const CLI::results_t& /*processed*/) {
        const auto diversion = diversions_.find(name);
        // As they were typed: newer versions of CLI11 take {} for an empty list, and add a marker.
        for (const std::string& value : app_->get_option(name)->results()) {
            if (diversion == diversions_.end() || !diversion->second(value)) set(value);
        }
        return true;
    };
    app_->add_option(names, set_each, help)
        ->type_name(value_name)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void CommandLine::divert(const std::string& long_name,
                         std::function<bool(const std::string&)> take) {
    diversions_[long_name] = std::move(take);
}

Arguments CommandLine::parse(const Arguments& arguments, bool options_first) {
    app_->prefix_command(options_first);
    try {
        app_->parse(Arguments(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
        throw PrintAndExit{introduction_ + "\n" + list_options(*app_) +
                           (epilogue_.empty() ? "" : "\n" + epilogue_ + "\n")};
    } catch (const CLI::ParseError& error) {
        throw UsageError(printable(error.what()));
    }
    for (const CLI::Option* option : app_->get_options()) {
        const std::string name = option->get_name();
        for (const std::string& value : option->results()) {
            if (option->get_expected_min() > 0) {
                given_.push_back({name, value});
            } else {
                given_.push_back({value == "true" ? name : (name + '=').append(value)});
            }
        }
    }
    Arguments rest = app_->remaining();
    for (auto word = rest.begin(); word != rest.end(); ++word) {
        if (*word == "--") {
            rest.erase(word);
            break;
        }
        if (word->size() > 1 && word->front() == '-') {
            throw UnknownOption(*word, word + 1 == rest.end() ? "" : word[1], word != rest.begin());
        }
        if (options_first) break;
    }
    return rest;
}

}  // namespace gruppetto
