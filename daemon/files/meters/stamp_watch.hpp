#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/files/row_reader.hpp"

namespace millwatch::files {

/// What the stamps of a file show when they are taken in its order.
struct StampFindings {
  bool newest_first = false;
  /// 00:00 is the end of the date shown.
  bool midnight_ends_day = false;
  /// Why they must mark ends, or "".
  std::string proof_of_ends;
  /// All fall short of a round time by this much, as 00:29 and 00:59 do.
  Duration shortfall{};
  /// How long after a midnight the file begins, if it ends on one.
  Duration lead{};
  /// Some time is not a midnight.
  bool has_clocks = false;
  /// It has no time of day, and a meter has the same date in many rows.
  bool dates_repeat = false;
};

/// Watches one file after another.
class StampWatch {
 public:
  /// `meter` is a small number.
  void add(const FaceTime& time, std::uint32_t meter, Place place);
  /// Ends the file.
  StampFindings finish();

 private:
  struct Last {
    std::uint32_t file = 0;
    TimePoint face;
  };
  struct Counts {
    std::uint64_t forward = 0;
    std::uint64_t back = 0;
    std::uint64_t still = 0;
    // Of a row at 00:00 beside one of the same date: after a late one, before a late one, or beside an early one.
    std::uint64_t after_late = 0;
    std::uint64_t before_late = 0;
    std::uint64_t beside_early = 0;
    std::string first_beside_late;
    std::string first_24;
    // Whether all are a minute or a second short of a round time, and some of an hour.
    bool minute_short = true;
    bool second_short = true;
    bool short_of_hour = false;
    // Of the rows that are not at 00:00, and of those that are.
    TimePoint first = TimePoint::max();
    TimePoint last = TimePoint::min();
    TimePoint first_midnight = TimePoint::max();
    TimePoint last_midnight = TimePoint::min();
  };

  std::uint32_t file_ = 1;
  std::vector<Last> last_;
  Counts counts_;
};

}  // namespace millwatch::files
