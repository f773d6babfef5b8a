#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/core/settings.hpp"

namespace millwatch {

struct YamlEntry {
  std::string key;
  YAML::Node value;
  /// "plant.yaml:12".
  std::string where;
};

/// A parsed settings file or `--set` value. Every fault in it is an InputError that says where it is.
class YamlSource {
 public:
  static YamlSource from_file(const std::filesystem::path& file);
  static YamlSource from_argument(const std::string& value);

  YamlEntry root() const { return {"", root_, name_}; }
  /// Of a mapping, in which no key may repeat.
  std::vector<YamlEntry> entries(const YamlEntry& mapping) const;
  /// Sets the entry's key, or the dotted keys below it.
  void apply(const YamlEntry& entry, Settings& settings) const;

 private:
  YamlSource(const std::string& text, std::string name, bool is_file);
  std::string where(const YAML::Mark& mark) const;
  void apply_by_name(const YamlEntry& entry, const Setting& setting, Settings& settings) const;

  std::string name_;
  bool is_file_;
  YAML::Node root_;
};

}  // namespace millwatch
