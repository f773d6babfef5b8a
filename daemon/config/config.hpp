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
  /// The same for a client of the daemon, which can change only how files are read.
  void assign_for_reading(const std::string& assignment);
  /// Comes after the last setting and before their use. Throws InputError if they do not fit together.
  void check();
  bool is_sensors() const { return kind->name == "sensors"; }
  bool is_camera() const { return kind->name == "images"; }
  bool is_acoustic() const { return kind->name == "acoustic"; }
  bool is_meters() const { return kind->name == "meters"; }
  bool takes_readings() const { return is_sensors() || is_meters(); }
  /// The keys that are not set alike in both.
  std::vector<std::string> differences(const StreamConfig& other) const {
    return kind == other.kind ? settings.differences(other.settings) : std::vector<std::string>{"kind"};
  }
  /// What a client needs to read files as the daemon would, and back again.
  v1::StreamInfo info() const;
  static StreamConfig from_info(const std::string& name, const v1::StreamInfo& info, const std::string& where);

  std::string name;
  const StreamKind* kind;
  Settings settings;
};

Schema top_level_schema();

struct Config {
  /// Throws InputError, naming the nearest, if there is none.
  const StreamConfig& stream(const std::string& name) const;
  /// The same by --stream, which may be left out if there is only one.
  const StreamConfig& chosen_stream(const std::string& name) const;

  std::filesystem::path file;
  Settings settings{top_level_schema()};
  std::vector<StreamConfig> streams;
};

/// Throws InputError, naming the file and line. Relative paths in the file start from its folder.
Config load_config(const std::filesystem::path& file);

std::string no_such_stream(const std::string& name, std::span<const std::string> streams);

/// `where` starts the message if there is no such kind.
const StreamKind& find_kind(const std::string& name, const std::string& where);

/// The settings of every kind of stream, but for those on alarms, on other protocols and on reading files.
Schema common_stream_schema();

/// Markdown tables of all settings.
std::string settings_reference();

}  // namespace millwatch
