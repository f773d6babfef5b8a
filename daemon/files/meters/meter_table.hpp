#pragma once

#include <memory>
#include <span>

#include "daemon/files/meters/meter_file.hpp"
#include "daemon/files/meters/meter_survey.hpp"

namespace millwatch::files {

/// Files of meter readings, read as one in the order of their intervals' starts (docs/meter-files.md). Memory grows
/// with the meters, and not with their readings. Throws InputError, naming the place and the setting that would help.
class MeterTable {
 public:
  /// How a series is sent.
  struct Tag {
    /// The same for all series of one name, and less than name_count().
    std::uint32_t number = 0;
    const std::string& name;
    const std::string& unit;
    Measure measure;
  };

  MeterTable(const std::vector<std::filesystem::path>& paths, const MeterOptions& options);

  const MeterSurvey& survey() const { return survey_; }
  std::vector<std::string> notes() const;
  Tag tag(std::uint32_t series) const;
  std::size_t name_count() const { return context_.series.name_count(); }

  /// The series of next_row(). Empty unless all readings come in whole rows of one interval.
  std::span<const std::uint32_t> columns() const { return columns_; }
  Duration row_interval() const { return row_interval_; }
  /// Appends a value for each column, and returns their start. None at the end.
  std::optional<TimePoint> next_row(std::vector<double>& values);
  /// For a table without columns. None at the end.
  std::optional<Reading> next();

 private:
  void read_files(const std::vector<std::filesystem::path>& paths);
  void take_histories();
  Duration interval_at(const Series& series, TimePoint stamp) const;
  /// From the stamp back to the start.
  Duration shift_at(const Series& series, TimePoint stamp) const;
  void sum_up();
  void arrange();
  /// Stores the readings anew by their starts, if `always` or if a logger's jitter needs mending.
  void restack(bool always);
  void note_totals();

  MeterContext context_;
  std::vector<std::unique_ptr<MeterFile>> files_;
  NameList units_;
  MeterSurvey survey_;

  std::vector<std::uint32_t> columns_;
  /// Of each column in the store's rows.
  std::vector<std::uint32_t> positions_;
  Duration row_interval_ = std::chrono::hours{1};
  Duration row_shift_{};
  /// The store holds starts and lengths, rather than what the files say.
  bool settled_ = false;
  const ReadingStore::Row* row_ = nullptr;
  std::size_t position_ = 0;
  Reading last_temperature_{TimePoint::min()};
};

}  // namespace millwatch::files
