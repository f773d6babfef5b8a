#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/core/time.hpp"

namespace date {
class time_zone;
}

namespace millwatch::files {

/// Null for UTC, which needs no database. Throws InputError for an unknown name.
const date::time_zone* find_zone(const std::string& name);

/// Turns the local times of one file, taken in the file's order, into UTC.
///
/// A time in the hour that is repeated in autumn is the first of the two that keeps the file in order. A time in the
/// hour that is skipped in spring is read as if the clock had not been put forward yet.
class LocalClock {
 public:
  /// `newest_first` is a first guess, which the times themselves soon overrule.
  LocalClock(const std::string& zone, bool newest_first);

  /// `series` is a small number that tells apart the tags or meters whose rows share the file.
  TimePoint to_utc(TimePoint face_value, std::uint32_t series) {
    return zone_ == nullptr ? face_value : convert(face_value, series);
  }

  /// What a face value may mean. The two differ only in the repeated hour.
  struct Instants {
    TimePoint earlier;
    TimePoint later;
    bool exists = true;

    bool repeated() const { return earlier != later; }
  };
  Instants instants(TimePoint face_value) {
    const bool plain = zone_ == nullptr || (face_value >= plain_from_ && face_value < plain_until_);
    return plain ? Instants{face_value - offset_, face_value - offset_} : look_up(face_value);
  }

  bool is_utc() const { return zone_ == nullptr; }
  std::uint64_t repeated() const { return repeated_; }
  std::uint64_t skipped() const { return skipped_; }

 private:
  struct Pace {
    std::optional<TimePoint> last;
    Duration step = Duration::max();
  };

  TimePoint convert(TimePoint face_value, std::uint32_t series);
  Instants look_up(TimePoint face_value);
  TimePoint choose(TimePoint earlier, TimePoint later, const Pace& pace) const;

  const date::time_zone* zone_;
  // Face values in this range all have this offset.
  TimePoint plain_from_;
  TimePoint plain_until_;
  Duration offset_{};

  std::optional<TimePoint> previous_;
  /// Steps forward less steps back.
  std::int64_t trend_;
  std::vector<Pace> paces_;
  std::uint64_t repeated_ = 0;
  std::uint64_t skipped_ = 0;
};

}  // namespace millwatch::files
