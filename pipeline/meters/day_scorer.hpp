#pragma once

#include <array>
#include <set>

#include "millwatch/v1/meters.pb.h"
#include "pipeline/meters/kernels/simd.hpp"
#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

/// Mean kWh in an hour.
struct Score {
  double value = 0;
  double expected = 0;
  double spread = 0;
  /// That the mean is of.
  int hours = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value, expected, spread, hours);
  }
};

struct DayScores {
  Day date = kNever;
  std::optional<Score> day;
  std::optional<Score> night;

  void describe(const std::string& meter, v1::MeterDay& out) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(date, day, night);
  }
};

/// From the sizes of a meter's days. One above this is no use but a placeholder or a wrong unit, and would spoil the
/// fit for a year. A week of them is still found.
float odd_above(std::vector<float> sizes);

/// Holds a day's use, and its night's, against what the year before leads one to expect on that weekday and in that
/// weather (docs/meter-method.md). All that it keeps is made from the ledger, 3 kB for each meter, so none is saved.
class DayScorer {
 public:
  /// A bystander leaves the ledger's notes of changes to the stream's own scorer, and must not outlast a change.
  enum Role { kOwn, kBystander };

  DayScorer(const MeterConfig& config, Ledger& ledger, Role role = kOwn)
      : config_(config), ledger_(ledger), role_(role) {}

  void begin(Day day);
  bool lacks_temperature() const { return site_day(day_).lacks_temperature; }
  /// Whether so many days before this one, or before one of the next, lack theirs that it cannot be scored.
  bool lacks_past_temperatures() const;
  /// From the meter's hours of that day. Different meters may be scored at the same time. The days on which it
  /// was `stuck` tell nothing of its use, and older ones take their place.
  DayScores score(int place, std::span<const float> hours, const std::set<Day>& stuck);
  /// Does all of that which needs none of the day's own hours.
  void fit_ahead(int place) { fitted(place); }
  /// Grows whenever begin() makes all earlier fits useless.
  std::uint64_t edition() const { return edition_; }

 private:
  using Ring = std::array<float, kDayRing>;
  using Columns = std::array<double, kDayColumns>;

  struct Fit {
    Columns coefficients;
    double bias;
    double spread;
  };

  struct History {
    Ring days;
    Ring nights;
    /// They hold the days before this.
    Day known_until = kNever;
    std::uint64_t edition = 0;
    std::optional<Fit> day_fit;
    std::optional<Fit> night_fit;
  };

  /// What is the same for all meters.
  struct SiteDay {
    Day day = kNever;
    Hour start = 0;
    int hours = 0;
    /// A bit for each of them.
    std::uint64_t night = 0;
    bool lacks_temperature = false;
    /// All 0 if it is neither scored nor learned from.
    Columns columns{};
  };

  /// Room for a year of days that are scored late, and the year before them.
  static constexpr int kSiteDays = 1024;

  const SiteDay& site_day(Day day) const { return site_days_[ring_place(day, kSiteDays)]; }
  SiteDay describe(Day day) const;
  /// From when on it has changed since the last call.
  Second take_change(Changes& changes) const {
    return role_ == kOwn ? std::exchange(changes.unscored, INT64_MAX) : INT64_MAX;
  }
  /// None if it has no odd day.
  std::optional<Ring> without_odd_days(const Ring& history) const;
  void catch_up(int place, History& history);
  const History& fitted(int place);
  std::optional<Fit> fit(const Ring& history, const std::set<Day>& skipped = {}) const;
  /// `whole` is the fit of all days, which stands if none of them is stuck.
  std::optional<Fit> fit_without(Ring history, const std::optional<Fit>& whole, std::set<Day> stuck) const;
  std::optional<Score> score(const std::optional<Fit>& fit, std::span<const float> hours, std::uint64_t chosen) const;

  const MeterConfig& config_;
  Ledger& ledger_;
  Role role_;
  Loops loops_ = best_loops();
  std::vector<std::unique_ptr<History>> histories_;

  Day day_ = kNever;
  std::uint64_t edition_ = 0;
  std::vector<SiteDay> site_days_{kSiteDays};
  /// Round the ring of days, with 0 for those that this one is not held against.
  std::array<double, std::size_t{kDayColumns} * kDayRing> columns_{};
};

}  // namespace millwatch::meters
