#pragma once

#include <filesystem>
#include <stop_token>

#include "daemon/files/wording.hpp"
#include "daemon/runtime/temporary_spools.hpp"
#include "pipeline/core/algebra.hpp"
#include "pipeline/sensors/baseline/lesson.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"

namespace millwatch {

/// One file or folder of a search for tags, on the stream's grid.
class Recording {
 public:
  /// In a `faulty` one, the label or the onset tells the rows apart, and `baseline_exclude` does not apply.
  /// Its tags take the letter case of the `known` ones.
  Recording(const std::filesystem::path& file, const Settings& settings, bool faulty,
            const std::vector<std::string>& known, files::Notes& notes, const std::stop_token& stop);

  std::vector<std::string> names() const { return given_->tags.names(); }
  /// Without the label.
  sensors::Scaling scaling() const;
  /// Its healthy rows, and its faulty ones. A missing value is the one before it, or at the start the median.
  std::pair<Table, Table> rows(std::vector<sensors::ScaledTag> tags) const;
  std::size_t size() const { return static_cast<std::size_t>(given_->lesson.rows().rows()); }

  /// Where `select.onset` has put it, in a file with times.
  std::optional<TimePoint> onset() const { return timed_ ? onset_ : std::nullopt; }

 private:
  void check_labels(files::Notes& notes) const;

  std::string name_;
  sensors::SensorConfig config_;
  TemporarySpools spools_;
  std::optional<sensors::GivenLesson> given_;
  /// As this file spells it.
  std::string label_;
  std::optional<TimePoint> onset_;
  bool timed_ = false;
};

}  // namespace millwatch
