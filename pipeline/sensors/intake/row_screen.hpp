#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pipeline/sensors/intake/tag_index.hpp"

namespace millwatch::sensors {

/// Applies what the engineer knows to the grid's rows: bad values become missing, and rows are suppressed.
///
/// A tag that a condition asks about keeps its last good value without limit, since such tags are often sent only
/// when they change. Before its first value, nothing is suppressed.
class RowScreen {
 public:
  RowScreen(const SensorConfig& config, const TagIndex& tags);

  struct Screened {
    /// They last until the next call.
    std::span<const double> values;
    bool suppressed = false;
  };
  Screened pass(std::int64_t slot, std::span<const double> row);
  /// Whether the rows of the tags so far would come through as they are.
  bool is_idle();
  /// Of the tags that have lost many values so far, as "T2 (31%)".
  std::vector<std::string> heavy_losses() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(seen_, blanked_, held_, holding_, resume_at_);
  }

 private:
  void bind_new_tags();
  void blank_bad_values();
  bool any_condition_holds();

  const SensorConfig& config_;
  const TagIndex& tags_;
  std::size_t bound_ = 0;
  /// By column; only those with bad values or a range.
  std::vector<std::pair<std::size_t, TagRule>> rules_;
  /// Values, for each of those rules.
  std::vector<double> seen_;
  std::vector<double> blanked_;
  /// Per condition.
  std::vector<std::size_t> columns_;
  /// The last good value of each tag that one asks about.
  std::map<std::string, double> held_;
  /// Whether any condition held in the last row.
  bool holding_ = false;
  /// The first slot after the settling time.
  std::optional<std::int64_t> resume_at_;
  std::vector<double> row_;
};

}  // namespace millwatch::sensors
