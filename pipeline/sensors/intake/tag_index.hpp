#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/core/readings.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::sensors {

struct Tag {
  std::string name;
  std::string unit;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, unit);
  }
};

/// Gives each wanted tag a column of the grid. It takes in new tags while a baseline is being learned.
/// A tag keeps its column for good, so that every model of the stream can read the rows.
class TagIndex {
 public:
  /// In place of a column: the settings leave the tag out, or it first came after the baseline.
  static constexpr int kUnwanted = -1;
  static constexpr int kUnknown = -2;

  explicit TagIndex(const SensorConfig& config);

  /// The column of each of the message's tags. Throws Refused, having changed nothing.
  const std::vector<int>& columns(const Readings& readings);
  void set_open(bool open);
  /// Gives a column to each tag of a copy of this index that has taken in more. Throws InputError, having changed
  /// nothing, if that makes too many.
  void take_in(const TagIndex& copy);
  /// kUnknown if it has none.
  int column_of(const std::string& name) const { return column_of_.contains(name) ? column_of_.at(name) : kUnknown; }

  /// By column.
  const std::vector<Tag>& tags() const { return tags_; }
  /// Wanted ones that came while it was closed.
  const std::set<std::string>& newcomers() const { return newcomers_; }
  /// Those that have a column, and those that `exclude` has kept from one.
  std::vector<std::string> names() const;
  /// Names in the `exclude` setting that no message has had.
  std::vector<std::string> unused_exclusions() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_, column_of_, order_, excluded_seen_, newcomers_, closed_, was_closed_);
  }

 private:
  std::vector<std::string> unnamed_order(std::size_t width) const;
  int place(const std::string& name) const;
  std::vector<int> look_up(const std::vector<std::string>& names, const Readings& readings);

  const SensorConfig& config_;
  std::set<std::string> asked_about_;
  std::vector<Tag> tags_;
  std::map<std::string, int> column_of_;
  /// The columns of the first dense message, which later ones need not name again.
  std::vector<std::string> order_;
  std::set<std::string> excluded_seen_;
  std::set<std::string> newcomers_;
  bool closed_ = false;
  bool was_closed_ = false;

  /// Most messages have the tags of the one before.
  struct {
    std::vector<std::string> names;
    bool dense = false;
    std::vector<int> columns;
  } last_;
};

}  // namespace millwatch::sensors
