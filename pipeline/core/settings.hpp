#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/errors.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch {

/// The one declaration of a setting. Checking, `--set` and the settings reference all come from it.
struct Setting {
  enum Type {
    kText,
    kPath,
    kPaths,
    kList,
    kByName,
    kPeriods,
    kChoice,
    kFlag,
    kInteger,
    kNumber,
    kDuration,
    kBytes,
    kSection
  };

  /// Dotted when nested.
  std::string_view key;
  Type type = kText;
  /// The default, as a user would write it.
  std::string_view fallback;
  /// In place of `fallback`: how the default follows from other settings, in words.
  std::string_view derived;
  /// The range of an amount, as a user would write it.
  std::string_view least;
  std::string_view most;
  /// "auto, cpu, gpu".
  std::string_view choices;
  /// What a list takes, if that is not names. Whoever reads the setting checks its items.
  std::string_view takes;
  std::string_view help;

  /// Not a list, and not a path, which means nothing on another machine.
  bool is_one_word() const { return type == kText || (type >= kChoice && type <= kBytes); }
  /// What would work: "a duration from 1ms to 1d".
  std::string expectation() const;
};

using Schema = std::vector<const Setting*>;

/// One line of a kByName setting. A value that is given without a name goes under "*".
struct NamedWords {
  std::string name;
  std::vector<std::string> words;
  std::string where;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, words);
  }
};

/// Values that have been checked against a schema. `where` is "plant.yaml:12" or "--set".
class Settings {
 public:
  explicit Settings(Schema schema = {}, std::string where = "")
      : schema_(std::move(schema)), where_(std::move(where)) {}

  const Schema& schema() const { return schema_; }
  /// Throws InputError, naming the nearest key, if there is no such setting.
  const Setting& find(std::string_view key, const std::string& where) const;
  void set(const Setting& setting, std::vector<std::string> words, std::string where);
  /// Adds to a kByName setting, in place of any earlier line of that name.
  void set_named(const Setting& setting, NamedWords line);
  /// What the words of a kPeriods setting mean. That depends on the time zone, which only the daemon can look up.
  void set_periods(const Setting& setting, std::vector<Period> periods);
  /// What the daemon has measured in the file that a kPath setting names, since a pipeline opens none.
  void set_measured(const Setting& setting, std::vector<double> figures);

  /// Whether it was set, rather than left at its default.
  bool has(const Setting& setting) const { return given_.contains(setting.key); }
  std::string text(const Setting& setting) const;
  std::vector<std::string> list(const Setting& setting) const;
  std::vector<NamedWords> named(const Setting& setting) const;
  std::vector<Period> periods(const Setting& setting) const;
  std::vector<double> measured(const Setting& setting) const;
  bool flag(const Setting& setting) const;
  double number(const Setting& setting) const;
  /// Also of bytes.
  std::int64_t integer(const Setting& setting) const { return static_cast<std::int64_t>(number(setting)); }
  Duration duration(const Setting& setting) const;

  /// The keys that are not set alike in both, which have one schema.
  std::vector<std::string> differences(const Settings& other) const;
  /// All that is set or was measured, but not where it was set.
  std::string save() const;
  /// In place of all that is set now.
  void restore(const std::string& saved);

  /// An error that starts with the place where the setting was given.
  InputError error(const Setting& setting, std::string_view problem) const;

 private:
  struct Given {
    std::vector<std::string> words;
    std::string where;
    std::vector<NamedWords> named;
    std::optional<std::vector<Period>> periods;
    std::vector<double> measured;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(words, named, periods, measured);
    }
  };

  Schema schema_;
  std::string where_;
  std::map<std::string_view, Given> given_;
};

/// A decimal number, and nothing else.
std::optional<double> parse_number(std::string_view text);
std::string format_bytes(std::int64_t bytes);

}  // namespace millwatch
