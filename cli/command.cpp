#include "command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <utility>

#include "console.hpp"
#include "numbers.hpp"
#include "twiddle/error.hpp"

namespace twiddle::cli {

void check_usage(const std::function<void()>& check) {
    try {
        check();
    } catch (const ArgumentError& error) {
        throw UsageError(error.what());
    }
}

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::vector<std::string>& examples) {
    CLI::App* const child = app_->add_subcommand(name, summary);
    app_->require_subcommand(0, 1);
    std::string footer = "Examples:";
    for (const std::string& example : examples) {
        footer += "\n  " + example;
    }
    child->footer(footer);
    return {*child, *chosen_};
}

void Command::on_run(Action action) {
    app_->callback([chosen = chosen_, action = std::move(action)] { *chosen = action; });
}

std::vector<std::string> Command::given_but(const std::set<std::string>& left_out) const {
    std::vector<std::string> words;
    for (const CLI::Option* const option : app_->get_options()) {
        const std::string name = option->get_name();
        if (option->count() != 0 && option->nonpositional() && !left_out.contains(name)) {
            const bool is_flag = option->get_items_expected_max() == 0;
            words.push_back(is_flag ? name : name + "=" + option->results().back());
        }
    }
    return words;
}

std::vector<CommandInfo> Command::describe() const {
    std::vector<CommandInfo> all{{{app_->get_name()}, app_->get_description(), app_->get_footer()}};
    for (const CLI::Option* const option : app_->get_options()) {
        all.front().options.push_back(
            {split_at(option->get_name(!option->nonpositional(), option->nonpositional()), ','),
             option->get_items_expected_max() == 0 ? "" : option->get_type_name(),
             option->get_description()});
    }
    for (CLI::App* const child : app_->get_subcommands([](CLI::App*) { return true; })) {
        for (CommandInfo& command : Command{*child, *chosen_}.describe()) {
            command.path.insert(command.path.begin(), app_->get_name());
            all.push_back(std::move(command));
        }
    }
    return all;
}

void Command::section(const std::string& title) {
    app_->option_defaults()->group(title);
}

void Command::flag(const std::string& names, const std::string& help, bool& target) {
    app_->add_flag(names, target, help);
}

void Command::add(const Option& option, bool repeats,
                  std::function<void(const std::string&)> take) {
    const std::string name = option.names.substr(option.names.rfind(',') + 1);
    const auto take_all = [name, repeats, take = std::move(take)](const CLI::results_t& texts) {
        try {
            if (!repeats && texts.size() > 1) {
                throw UsageError("it is given more than once, and this command writes one");
            }
            check_usage([&] { std::ranges::for_each(texts, take); });
        } catch (const UsageError& error) {
            throw UsageError(fmt::format("{}: {}", name, error.what()));
        }
        return true;
    };
    CLI::Option* const added =
        app_->add_option(option.names, CLI::callback_t{take_all}, option.help);
    added->type_name(option.value)->required(option.required);
    if (repeats && !name.starts_with('-')) {
        added->expected(-1)->allow_extra_args();
    }
    // A later value replaces an earlier one, but no file that was asked for may go unwritten.
    added->multi_option_policy(repeats || option.value == "FILE"
                                   ? CLI::MultiOptionPolicy::TakeAll
                                   : CLI::MultiOptionPolicy::TakeLast);
}

namespace {

int parse_and_run(CLI::App& app, int argc, char** argv, const Command::Action& chosen) {
    const auto deepest = [&] {
        std::string path = app.get_name();
        for (const CLI::App* level = &app; !level->get_subcommands().empty();) {
            level = level->get_subcommands().front();
            path += " " + level->get_name();
        }
        return path;
    };
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        std::ostringstream text;
        const int status = app.exit(request, text);
        print(text.str());
        return status;
    } catch (const CLI::ParseError& error) {
        throw UsageError(fmt::format("{}; see '{} --help'", error.what(), deepest()));
    }
    if (!chosen) {
        throw UsageError(fmt::format("name a subcommand; see '{} --help'", deepest()));
    }
    return chosen();
}

}  // namespace

int run_program(const std::string& name, const std::string& summary, int argc, char** argv,
                const std::function<void(Command&)>& declare, const Conclusion& conclude) {
    constexpr int usage_status = 2;
    constexpr std::size_t help_column = 30;
    // Ignored, they come back as errors from the write, where they can be handled.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    int status = 1;
    std::string problem;
    try {
        CLI::App app{summary, name};
        app.get_formatter()->column_width(help_column);
        app.set_version_flag("--version", name + " " TWIDDLE_VERSION);
        Command::Action chosen;
        Command top{app, chosen};
        declare(top);
        const int result = parse_and_run(app, argc, argv, chosen);
        check_printed();
        status = result;
    } catch (const UsageError& error) {
        problem = error.what();
        status = usage_status;
    } catch (const std::bad_alloc&) {
        problem = "out of memory; use a smaller size";
    } catch (const std::exception& error) {
        problem = error.what();
    }
    if (conclude) {
        return conclude(status, problem);
    }
    if (!problem.empty()) {
        report_error(problem);
    }
    return status;
}

}  // namespace twiddle::cli
