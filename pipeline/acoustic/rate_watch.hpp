#pragma once

#include "pipeline/acoustic/acoustic_config.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// Raises EVENT_RATE when a minute has far more events than the half hour before it.
class RateWatch {
 public:
  RateWatch(const AcousticConfig& config, Results& results) : config_(config), results_(results) {}

  void begin(TimePoint time) { since_ = judged_ = time; }
  void count_hits(TimePoint time, std::uint64_t hits) { second_of(time).hits += hits; }
  void count_event(TimePoint time) { ++second_of(time).events; }
  /// Time without data is not time without events.
  void note_gap(const Period& gap);
  /// At the end of a hop, the events of that very time are yet to come.
  void judge(TimePoint time, bool at_end_of_hop);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(since_, judged_, seconds_, usual_);
  }

 private:
  struct Second {
    std::uint64_t hits = 0;
    std::uint64_t events = 0;
    Duration missed{};

    template <class Archive>
    void serialize(Archive& archive) {
      archive(hits, events, missed);
    }
  };

  struct Minute : Second {
    /// Of the minutes before it. There is no limit if they are too few.
    double mean = 0;
    std::optional<double> limit;
  };

  Second& second_of(TimePoint time) { return seconds_[std::chrono::floor<std::chrono::seconds>(time)]; }
  Second sum(TimePoint from, TimePoint to) const;
  Minute minute_before(TimePoint end) const;
  /// True if the minute is over its limit.
  bool raise_if_surge(TimePoint time, const Minute& minute);

  const AcousticConfig& config_;
  Results& results_;
  TimePoint since_;
  TimePoint judged_;
  /// By their starts.
  std::map<TimePoint, Second> seconds_;
  /// The mean when the alarm was raised.
  double usual_ = 0;
};

}  // namespace millwatch::acoustic
