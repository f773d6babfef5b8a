#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "daemon/config/daemon_settings.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch {

struct StreamConfig {
  /// All settings at their defaults. `where` starts messages about those that are never set.
  StreamConfig(std::string name, const StreamKind& kind, std::string where = "");

  /// Takes "KEY=VALUE" from the command line, with the value in YAML.
  void assign(const std::string& assignment);
  /// Comes after the last setting and before their use. Throws InputError if they do not fit together.
  void check();

  std::string name;
  const StreamKind* kind;
  Settings settings;
};

struct Config {
  /// Throws InputError, naming the nearest, if there is none.
  const StreamConfig& stream(const std::string& name) const;
  std::string no_such_stream(const std::string& name) const;

  Settings settings{daemon_schema()};
  std::vector<StreamConfig> streams;
};

/// Throws InputError, naming the file and line. Relative paths in the file start from its folder.
Config load_config(const std::filesystem::path& file);

/// `where` starts the message if there is no such kind.
const StreamKind& find_kind(const std::string& name, const std::string& where);

/// The settings of every kind of stream, but for those on reading files.
Schema common_stream_schema();

/// Markdown tables of all settings.
std::string settings_reference();

}  // namespace millwatch
