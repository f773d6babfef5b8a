#pragma once

#include "pipeline/core/pipeline.hpp"
#include "pipeline/meters/meter_watch.hpp"
#include "pipeline/meters/peer_watch.hpp"

namespace millwatch::meters {

/// Takes the fleet through its hours, and publishes the alarms and the trends.
class Judge {
 public:
  Judge(const MeterConfig& config, Ledger& ledger, Year& year, const Services& services, Results& results)
      : config_(config),
        ledger_(ledger),
        observer_(services.observer),
        crew_(services.crew),
        results_(results),
        scorer_(config, ledger),
        peers_(ledger, year, services.crew, results.events) {}

  static std::vector<std::string> trend_names();

  /// Judges the hours before this one.
  void advance_to(Hour end);
  /// Compares the week with the peers', if the last hour was its end. Else the next hour does that, as it takes a fleet
  /// so long that Sunday's alarms must not wait for it.
  void end_week();
  /// Judges what has come late, where nothing after it has been judged: a backlog must not hide a week's waste.
  void catch_up();
  /// For some more meters, makes the fits that the end of the day will need. False if none is left.
  bool fit_ahead();
  /// Ends the alarms on what the settings no longer ask for.
  void follow_settings();

  /// The kWh and the number of days, over the window.
  std::pair<double, int> excess(int place) const;
  std::set<Day> stuck_days(int place) const {
    return place < std::ssize(watches_) ? watches_[place].stuck_days(config_.calendar) : std::set<Day>();
  }
  bool is_started(int place) const {
    return place < std::ssize(watches_) && ledger_[place].wanted && watches_[place].is_started();
  }
  /// Adds what the alarms know of it.
  void describe(int place, v1::Meter& meter) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(watches_, peers_, week_end_, outages_, days_without_weather_, excess_);
  }

 private:
  /// Of one day.
  struct Totals {
    double kwh = 0;
    std::uint64_t meters = 0;
    std::uint64_t scored = 0;
    std::uint64_t valid_hours = 0;
  };

  /// What some of the meters have brought, so that others can be judged at the same time.
  struct Findings {
    explicit Findings(const Results& results) : events(results.events.stream()) {}
    void add(Findings& later);

    EventLog events;
    std::vector<Verdict> verdicts;
    Totals totals;
    double excess = 0;
    bool watching = false;
  };

  Day first_day() const { return config_.calendar.day_of(ledger_.reach.window_end() - kWindowHours); }
  MeterWatch::Context context(int place, Findings& found) { return {config_, ledger_[place], place, found.verdicts}; }
  /// Of one day, from `judged` on. False if no meter is being watched.
  bool take_hours(Day day, Hour end);
  void show_hours(const MeterWatch::Context& context, Hour from, std::span<const float> hours, Findings& found);
  /// True if its use was scored.
  bool take_day(int place, Day day, Hour end, std::span<const float> hours, Findings& found);
  bool score_day(int place, Hour end, std::span<const float> hours, Findings& found);
  /// By the first day that each meter may have anew.
  void catch_up_days(const std::multimap<Day, int>& late, Findings& found);
  void expect_weather(Hour end, bool meters_read);
  void publish(Findings& found);
  std::string incident_of(const Verdict& verdict);
  void publish_day(Hour end, int hours, const Totals& totals);

  const MeterConfig& config_;
  Ledger& ledger_;
  StageObserver& observer_;
  const Crew& crew_;
  Results& results_;
  DayScorer scorer_;
  PeerWatch peers_;
  /// Of a week that is yet to be compared.
  Hour week_end_ = kNever;
  /// By place.
  std::vector<MeterWatch> watches_;
  /// When the last year's incidents of each kind began.
  std::map<v1::Alarm::Kind, std::set<Hour>> outages_;
  /// Since the last day's end.
  double excess_ = 0;
  int days_without_weather_ = 0;
  /// The places before this have their fits of that edition.
  int fitted_ = 0;
  std::uint64_t fitted_edition_ = 0;
};

}  // namespace millwatch::meters
