// Flags and positional arguments. CLI11 is slow to compile, so it stays behind this.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/errors.hpp"

namespace CLI {
class App;
}

namespace gruppetto {

using Arguments = std::vector<std::string>;

// Ends the program with success once `text` has been printed on standard output. It is thrown for
// --help, --version and --dry-run, which answer without running anything.
struct PrintAndExit {
    std::string text;
};

struct UnknownOption : UsageError {
    UnknownOption(const std::string& option, std::string after, bool is_late);

    std::string word;
    std::string next;  // the word after it, which may be its value
    bool follows_positional;
};

class CommandLine {
public:
    using Setter = std::function<void(const std::string&)>;

    // The help is `introduction`, the options, then `epilogue`.
    explicit CommandLine(std::string introduction, std::string epilogue = {});
    ~CommandLine();

    void flag(const std::string& names, bool& value, const std::string& help);
    // `set` gets "true" for a bare flag, else what follows its `=`.
    void flag_with_value(const std::string& names, Setter set, const std::string& help);
    // `set` is called for each use, and may throw UsageError.
    void option(const std::string& names, const std::string& value_name, Setter set,
                const std::string& help);

    // `take` sees each value of the option first, and returns whether it has dealt with it.
    void divert(const std::string& long_name, std::function<bool(const std::string&)> take);

    // Returns the positional arguments. With `options_first`, the first of them ends the options.
    // Throws UsageError or PrintAndExit.
    Arguments parse(const Arguments& arguments, bool options_first = false);
    // Each use of an option in the parsed line: its long name and its value, or one word for a
    // flag.
    const std::vector<Arguments>& given() const { return given_; }

private:
    std::unique_ptr<CLI::App> app_;
    std::string introduction_;
    std::string epilogue_;
    std::vector<Arguments> given_;
    std::map<std::string, std::function<bool(const std::string&)>> diversions_;
};

}  // namespace gruppetto
