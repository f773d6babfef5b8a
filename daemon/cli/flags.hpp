#pragma once

#include <CLI/CLI.hpp>

#include "daemon/cli/commands.hpp"
#include "daemon/config/daemon_settings.hpp"

/// The parsing of arguments. CLI11 is slow to compile, so only main.cpp includes this.
namespace millwatch::cli {

inline void add_assignments(CLI::App& command, std::vector<std::string>& assignments, const std::string& help) {
  command.add_option("--set", assignments, help)->type_name("KEY=VALUE")->allow_extra_args(false);
}

inline void add_keys(CLI::App& command, Remote& remote) {
  command.add_option("--key", remote.key_file, "Your secret key, if the daemon has access.key set")
      ->envname("MILLWATCH_KEY");
  command.add_option("--server-key", remote.server_key_file, "The daemon's public key")
      ->envname("MILLWATCH_SERVER_KEY");
}

inline void add_control(CLI::App& command, Remote& remote) {
  remote.endpoint = kListenControl.fallback;
  command.add_option("--from,--to", remote.endpoint, "The daemon's control endpoint")
      ->envname("MILLWATCH_CONTROL")
      ->capture_default_str();
  add_keys(command, remote);
}

}  // namespace millwatch::cli
