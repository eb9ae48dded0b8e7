// Command-line parsing. CLI11 does the work behind this small face, and is compiled once.
#pragma once

#include <functional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace twiddle::cli {

/// A mistake on the command line, which ends the program with status 2.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Runs a check of the options, and turns the library's ArgumentError into a UsageError.
void check_usage(const std::function<void()>& check);

/// An option's names, such as "-o,--output", the word for its value, and its line of help.
/// A name without a dash is a positional argument.
struct Option {
    std::string names;
    std::string value;
    std::string help;
    bool required = false;
};

struct OptionInfo {
    std::vector<std::string> names;
    std::string value;
    std::string help;
};

/// What a command has declared.
struct CommandInfo {
    std::vector<std::string> path;  ///< such as twiddle, ofdm, tx
    std::string summary;
    std::string examples;
    std::vector<OptionInfo> options{};
};

/// Targets must outlive the parse. A parser takes the text and throws if it is wrong.
class Command {
public:
    using Action = std::function<int()>;

    Command(CLI::App& app, Action& chosen) : app_(&app), chosen_(&chosen) {}

    Command subcommand(const std::string& name, const std::string& summary,
                       const std::vector<std::string>& examples);
    /// What to do once this command's options are in. It returns the exit status.
    void on_run(Action action);

    /// The options of this command that were given, but for these, as words for a command line.
    [[nodiscard]] std::vector<std::string> given_but(const std::set<std::string>& left_out) const;

    /// This command, and then each of its subcommands, followed by that one's own.
    [[nodiscard]] std::vector<CommandInfo> describe() const;

    /// The help lists the options that are declared next under this title, which may be reused.
    void section(const std::string& title);

    void flag(const std::string& names, const std::string& help, bool& target);

    template <class T, class Parser>
    void option(const Option& option, T& target, const Parser& parse) {
        add(option, false,
            [&target, parse = parse](const std::string& text) { target = parse(text); });
    }
    template <class T, class Parser>
    void repeated(const Option& option, std::vector<T>& target, const Parser& parse) {
        add(option, true,
            [&target, parse = parse](const std::string& text) { target.push_back(parse(text)); });
    }

private:
    void add(const Option& option, bool repeats, std::function<void(const std::string&)> take);

    CLI::App* app_;
    Action* chosen_;
};

/// Takes the exit status and the error, if there was one, and returns the status to end with.
using Conclusion = std::function<int(int status, const std::string& error)>;

/// The whole of a `main`: declares the options, parses and runs. Without a conclusion it reports
/// any error in one line.
int run_program(const std::string& name, const std::string& summary, int argc, char** argv,
                const std::function<void(Command&)>& declare, const Conclusion& conclude = {});

}  // namespace twiddle::cli
