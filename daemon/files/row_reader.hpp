#pragma once

#include <optional>
#include <string>

#include "daemon/files/local_clock.hpp"
#include "daemon/files/record_reader.hpp"
#include "daemon/files/time_format.hpp"

namespace millwatch::files {

/// What the times of a table mean, beyond what each says by itself.
struct TimeRules {
  std::string zone = "UTC";
  /// While there is none, a date that reads both ways is refused.
  std::optional<DateOrder> order;
  /// The spacing of rows that have no times.
  Duration interval{};
};

/// Of the setting date_order.
std::optional<DateOrder> date_order_set(std::string_view setting);
std::optional<DateOrder> order_proved_by(const Stamp& stamp);
/// None if there is no such date. Refuses one that goes against `order`, or that needs an order and has none.
std::optional<TimePoint> midnight_in_order(const Stamp& stamp, std::optional<DateOrder> order, std::string_view written,
                                           Place place);
/// The first order in the file that a date proves, as 13/01/2024 does.
std::optional<DateOrder> find_date_order(TextFile& file, const TableShape& shape, const TimeFormat& format);

/// A row's time before any zone is applied.
struct FaceTime {
  /// What the clock showed, as if it were UTC.
  TimePoint face;
  /// None for a local time.
  std::optional<Duration> offset;
  /// It was written as 24:00.
  bool ends_day = false;
};

/// The records of a table that have a valid time, in the file's order. The arguments must outlive it.
class RowReader {
 public:
  RowReader(TextFile& file, const TableShape& shape, const TimeFormat& format, const TimeRules& rules);

  /// False at the end.
  bool next();
  const Fields& fields() const { return records_.fields(); }
  Place place() const { return records_.place(); }
  /// Call it once for each row. See LocalClock for `series`.
  TimePoint take_time(std::uint32_t series = 0) { return local_ ? clock_.to_utc(time_, series) : time_; }
  /// For callers that apply the zone themselves.
  FaceTime face_time() const {
    return {time_ + offset_, local_ ? std::nullopt : std::optional(offset_), time_ + offset_ - midnight_ == kDay};
  }
  /// The time as the file has it.
  std::string_view written() const { return written_; }

  RecordReader& records() { return records_; }
  const LocalClock& clock() const { return clock_; }

 private:
  static constexpr Duration kDay = std::chrono::days{1};

  bool count_time();
  bool read_time();
  bool read_new_time();
  bool read_same_day();
  void set_clock(const Stamp& stamp);
  std::optional<TimePoint> midnight_of(const Stamp& stamp);

  const TimeFormat& format_;
  const TimeRules& rules_;
  RecordReader records_;
  LocalClock clock_;

  std::string_view written_;
  /// The date and clock, if they are in several columns.
  std::string joined_;
  /// At face value if `local_`.
  TimePoint time_;
  bool local_ = false;
  Duration offset_{};

  // Most rows are on the same day as the one before, so only their clock needs reading.
  std::string day_text_;
  TimePoint midnight_ = kEarliestTime - 2 * kDay;
  Stamp previous_;
};

}  // namespace millwatch::files
