#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/config/daemon_settings.hpp"
#include "pipeline/core/text.hpp"

/// The parsing of arguments. CLI11 is slow to compile, so only main.cpp includes this.
namespace millwatch::cli {

/// CLI11 names neither a wrong subcommand nor what would work.
inline std::string usage_error(const CLI::App* command, const CLI::Error& error) {
  std::string words = command->get_name();
  while (!command->get_subcommands().empty() && command->remaining().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  std::vector<std::string> choices;
  for (const CLI::App* next : command->get_subcommands({})) choices.push_back(next->get_name());
  const std::vector<std::string> stray = command->remaining();
  if (choices.empty() && stray.empty()) return fmt::format("millwatch: {}; see `{} --help`\n", error.what(), words);
  const bool takes_flags = choices.empty();
  for (const CLI::Option* flag : command->get_options()) {
    if (takes_flags && flag->nonpositional() && flag != command->get_help_ptr()) choices.push_back(flag->get_name());
  }
  return fmt::format("millwatch: `{}` {}; {}\n", words,
                     stray.empty() ? "is not complete" : fmt::format("does not take '{}'", printable(stray[0])),
                     choices.empty() ? "it takes no flags"
                                     : fmt::format("{} {}", takes_flags ? "its flags are" : "go on with one of",
                                                   fmt::join(choices, ", ")));
}

inline void add_assignments(CLI::App& command, std::vector<std::string>& assignments, const std::string& help) {
  command.add_option("--set", assignments, help)->type_name("KEY=VALUE")->allow_extra_args(false);
}

/// The environment gives the default. With CLI11's envname(), the unused commands that share this value would
/// write the variable over a flag.
inline void add_with_variable(CLI::App& command, const char* flag, const char* variable, std::string& value,
                              const std::string& help) {
  if (const char* text = std::getenv(variable); text != nullptr && *text != '\0') value = text;
  command.add_option(flag, value, help + "; or set " + variable)->capture_default_str();
}

/// `--days 30` would otherwise write a file of that name.
inline std::string refuse_a_count(const std::string& file) {
  return file.find_first_not_of("0123456789") == std::string::npos ? "it takes a file to write, such as out.csv" : "";
}

inline void add_hours(CLI::App& command, MeterOutputs& outputs) {
  command.add_option("--hours", outputs.hours, "Write each meter's hours to this CSV file")
      ->type_name("FILE")
      ->check(refuse_a_count);
}

inline void add_keys(CLI::App& command, Remote& remote) {
  add_with_variable(command, "--key", "MILLWATCH_KEY", remote.key_file,
                    "Your secret key, if the daemon has access.key set");
  add_with_variable(command, "--server-key", "MILLWATCH_SERVER_KEY", remote.server_key_file, "The daemon's public key");
}

inline void add_control(CLI::App& command, Remote& remote) {
  remote.endpoint = kListenControl.fallback;
  add_with_variable(command, "--from", "MILLWATCH_CONTROL", remote.endpoint, "The daemon's control endpoint");
  add_keys(command, remote);
}

}  // namespace millwatch::cli
