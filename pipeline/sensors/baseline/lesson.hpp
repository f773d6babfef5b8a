#pragma once

#include "pipeline/core/upload.hpp"
#include "pipeline/sensors/baseline/baseline_rows.hpp"
#include "pipeline/sensors/intake/intake.hpp"

namespace millwatch::sensors {

/// A baseline while it is being gathered: which rows go in, and when it is complete.
class Lesson {
 public:
  Lesson(const Settings& settings, const SensorConfig& config, Spools& spools)
      : config_(config), unhealthy_(settings.periods(kBaselineExclude)), rows_(spools) {}

  void add(std::int64_t slot, const RowScreen::Screened& row);
  void clear() { rows_.clear(); }
  const BaselineRows& rows() const { return rows_; }

  bool enough_rows() const { return rows_.rows() >= least_rows(); }
  bool over_limit() const { return rows_.bytes() > config_.baseline_bytes; }
  std::string over_limit_text() const;
  /// A live one ends with the first pane that makes it long enough, in time and in rows. That end, if it has come.
  std::optional<std::int64_t> end_before(std::int64_t next_slot) const;
  /// From 0 to just short of 1.
  double progress() const;
  /// Why it is not complete.
  std::string shortfall() const;
  /// How much is in, and how much it takes.
  std::string outlook() const;
  /// Of rows that were lost, and of settings that had no effect.
  void add_warnings(v1::Baseline& report, std::int64_t end, const TagIndex& tags, const RowScreen& screen) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rows_);
  }

 private:
  std::int64_t least_rows() const { return kLeastBaselineWindows * config_.window(); }
  std::int64_t span() const { return rows_.rows() + rows_.left_out() == 0 ? 0 : rows_.last() + 1 - rows_.first(); }

  const SensorConfig& config_;
  std::vector<Period> unhealthy_;
  BaselineRows rows_;
};

/// A baseline that comes whole, from a file, whatever its length and times. It has a copy of the stream's tags,
/// so that a file that is refused leaves none of its own behind.
struct GivenLesson {
  GivenLesson(const Settings& settings, const SensorConfig& config, TagIndex live_tags, Spools& spools)
      : tags(std::move(live_tags)),
        lesson(settings, config, spools),
        intake(config, tags, counts, [this](auto slot, const auto& row) {
          if (!lesson.over_limit()) lesson.add(slot, row);
        }) {
    tags.set_open(true);
  }

  TagIndex tags;
  Lesson lesson;
  RowCounts counts;
  Intake intake;
  UploadProgress upload;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags, lesson, counts, intake, upload);
  }
};

}  // namespace millwatch::sensors
