// The manual page and the shells' completions, written from the options' own definitions.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "console.hpp"
#include "numbers.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {
namespace {

/// The program and all its subcommands, each before its own.
using Commands = std::vector<CommandInfo>;

std::string escaped(std::string_view text, std::string_view marks) {
    std::string result;
    for (const char mark : text) {
        result += marks.find(mark) != std::string_view::npos ? "\\" : "";
        result += mark;
    }
    return result;
}

std::string roff(std::string_view text) {
    std::string result = "\\&";
    for (const char mark : text) {
        result += mark == '\\'   ? "\\e"
                  : mark == '-'  ? "\\-"
                  : mark == '\'' ? "\\(aq"
                  : mark == '^'  ? "\\(ha"
                                 : std::string(1, mark);
    }
    return result;
}

std::string manual_page(const Commands& commands) {
    const CommandInfo& program = commands.front();
    std::string text = fmt::format(
        ".TH TWIDDLE 1\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n.B {0}\n.I COMMAND\n.RI [ OPTIONS "
        "]\n.SH COMMANDS\n"
        "An option's default is given at the end of its description.\n",
        program.path.front(), roff(program.summary));
    for (const CommandInfo& command : std::span{commands}.subspan(1)) {
        text += fmt::format(".SS {}\n{}\n", fmt::join(command.path, " "), roff(command.summary));
        for (const OptionInfo& option : command.options) {
            text += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n",
                                roff(fmt::format("{}", fmt::join(option.names, ", "))),
                                roff(option.value), roff(option.help));
        }
        text += ".PP\n.nf\n";
        for (const std::string& line : split_at(command.examples, '\n')) {
            text += roff(line) + "\n";
        }
        text += ".fi\n";
    }
    return text +
           ".SH EXIT STATUS\n0 means success, 1 a failure, 2 a mistake on the command line, and 3 "
           "a spectrum over its mask.\n";
}

/// What may follow a command: its subcommands and its options, each with a description.
std::vector<std::pair<std::string, std::string>> next_words(const Commands& commands,
                                                            const CommandInfo& command) {
    std::vector<std::pair<std::string, std::string>> words;
    for (const CommandInfo& other : commands) {
        if (std::ranges::equal(std::span{other.path}.first(other.path.size() - 1), command.path)) {
            words.emplace_back(other.path.back(), other.summary);
        }
    }
    for (const OptionInfo& option : command.options) {
        for (const std::string& name : option.names) {
            if (name.starts_with('-')) {
                words.emplace_back(name, option.help);
            }
        }
    }
    return words;
}

std::string subcommand_words(const CommandInfo& command) {
    return fmt::format("{}", fmt::join(std::span{command.path}.subspan(1), " "));
}

/// The arms of a shell's `case` on the words typed so far, with the deepest commands first. Each
/// sets `choices`.
std::string case_arms(const Commands& commands, bool describes) {
    std::string text;
    for (auto command = commands.rbegin(); command != commands.rend(); ++command) {
        text += fmt::format("    \"{}{}\"*) choices=(", subcommand_words(*command),
                            command->path.size() > 1 ? " " : "");
        for (const auto& [word, help] : next_words(commands, *command)) {
            text +=
                describes ? fmt::format("\"{}:{}\" ", word, escaped(help, "\"$`\\")) : word + " ";
        }
        text += ") ;;\n";
    }
    return text;
}

std::string bash_completion(const Commands& commands) {
    return fmt::format(R"script(_twiddle() {{
    local choices
    case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}    esac
    COMPREPLY=()
    if [[ $2 == -* || ${{choices[0]}} != -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${{choices[*]}}" -- "$2")
    fi
}}
complete -o default -F _twiddle twiddle twiddle-mpi
)script",
                       case_arms(commands, false));
}

std::string zsh_completion(const Commands& commands) {
    return fmt::format(R"script(#compdef twiddle twiddle-mpi
local -a choices
case "${{words[2,CURRENT-1]}} " in
{}esac
if [[ $PREFIX == -* || $choices[1] != -* ]]; then
    _describe twiddle choices
else
    _files
fi
)script",
                       case_arms(commands, true));
}

std::string fish_completion(const Commands& commands) {
    std::string text =
        "function __twiddle_after\n    string match -q -- $argv (string join ' ' -- (commandline "
        "-opc)[2..] '')\nend\n";
    for (const CommandInfo& command : commands) {
        const auto words = next_words(commands, command);
        const std::string typed = subcommand_words(command) + (command.path.size() > 1 ? " " : "");
        const bool is_leaf = words.front().first.starts_with('-');
        for (const auto& [word, help] : words) {
            const std::size_t dashes = word.find_first_not_of('-');
            text += fmt::format("complete -c twiddle -n \"__twiddle_after '{}{}'\" {} {} -d '{}'\n",
                                typed, is_leaf ? "*" : "",
                                dashes == 0   ? "-f -a"
                                : dashes == 1 ? "-s"
                                              : "-l",
                                word.substr(dashes), escaped(help, "'\\"));
        }
    }
    return text;
}

struct ManualJob {
    using Writer = std::string (*)(const Commands&);

    ManualJob(const Command& top, Writer fixed) : program(top), write(fixed) {}

    void declare(Command& command) {
        if (write == nullptr) {
            command.option({"SHELL", "", "Shell to print the script for: bash, zsh or fish", true},
                           write,
                           one_of<Writer>({{"bash", bash_completion},
                                           {"zsh", zsh_completion},
                                           {"fish", fish_completion}}));
        }
    }

    [[nodiscard]] int run() const {
        print(write(program.describe()));
        return 0;
    }

    Command program;
    Writer write;
};

}  // namespace

void add_manual(Command& program) {
    attach<ManualJob>(
        program.subcommand(
            "completion", "Print a script that completes commands and options in a shell",
            {"source <(twiddle completion bash)", "twiddle completion fish | source"}),
        program, nullptr);
    attach<ManualJob>(
        program.subcommand("manual", "Print the manual page", {"twiddle manual | man -l -"}),
        program, &manual_page);
}

}  // namespace twiddle::cli
