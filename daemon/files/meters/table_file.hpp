#pragma once

#include <map>

#include "daemon/files/meters/file_zone.hpp"
#include "daemon/files/meters/meter_clock.hpp"
#include "daemon/files/meters/meter_columns.hpp"
#include "daemon/files/meters/meter_file.hpp"
#include "daemon/files/meters/meter_quality.hpp"
#include "daemon/files/meters/period_column.hpp"

namespace millwatch::files {

/// A table of meters. It is read twice: survey() settles what its cells mean, and then the readings are stored.
class TableFile final : public MeterFile {
 public:
  TableFile(TextFile text, MeterContext& context);

  const std::string& name() const override { return text_.name(); }
  bool timed() const override { return time_.form != TimeFormat::Form::kNone; }
  std::optional<DateOrder> date_order() override { return find_date_order(text_, shape_, time_); }
  void read() override;

 private:
  /// A column of values, and what is said of them.
  struct Source {
    ValueColumn cells;
    Form form;
    std::uint32_t form_number = 0;
    /// By the cell of a unit column.
    std::map<std::string, std::uint32_t, std::less<>> forms;
    /// Unless the row names it.
    std::optional<std::uint32_t> name;
    bool has_number = false;
  };
  struct Value {
    double number = 0;
    bool estimate = false;
  };

  Place header() const { return {name(), shape_.header_line}; }
  bool is_wide() const { return columns_.names.empty() && !day_; }

  // In table_file_survey.cpp.
  void survey();
  void check_multiplier(const RowReader& rows);
  void settle_periods();
  void settle_stamps();
  void refuse_days_without_periods() const;
  void name_columns();
  void name_day_rows();
  std::string lone_name(std::string fallback);

  /// Also skips the rows that name no meter.
  bool next_row(RowReader& rows);
  std::uint32_t meter_of(const RowReader& rows);
  std::uint32_t series_of(Source& source, std::uint32_t meter, const RowReader& rows);
  Value value_of(const ValueColumn& cells, std::uint32_t name, const RowReader& rows);
  std::optional<TimePoint> time_of(const RowReader& rows, MeterClock& clock, std::uint32_t meter);
  void reject_time(const RowReader& rows);
  void read_rows(RowReader& rows);
  void read_days(RowReader& rows);
  void read_day(RowReader& rows, LocalClock& clock);

  MeterContext& context_;
  TextFile text_;
  TableShape shape_;
  TimeFormat time_;
  std::optional<DayColumns> day_;
  std::optional<PeriodColumn> periods_;
  FileZone zone_;
  MeterColumns columns_;
  StatedUnit title_unit_;

  std::vector<Source> sources_;
  std::optional<GradeScale> grades_;
  char decimal_ = '.';
  StampFindings stamps_;
  bool ends_ = false;
  bool scaled_ = false;
  std::string joined_;
  /// The latest cell of each column of names, if they carry.
  std::vector<std::string> carried_;
};

}  // namespace millwatch::files
