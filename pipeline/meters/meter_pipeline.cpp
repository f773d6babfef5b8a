#include "pipeline/meters/meter_pipeline.hpp"

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/days_view.hpp"
#include "pipeline/meters/intake.hpp"
#include "pipeline/meters/judge.hpp"
#include "pipeline/meters/ledger_store.hpp"
#include "pipeline/meters/meter_settings.hpp"
#include "pipeline/meters/report.hpp"

namespace millwatch::meters {
namespace {

using namespace std::chrono_literals;

constexpr StateFormat kFormat{"meter stream", 1};
constexpr const char* kNoModel = "meters learn no baseline: each day is held against the year before it";
constexpr std::uint32_t kRanked = 50;

class MeterPipeline final : public Pipeline {
 public:
  MeterPipeline(const Settings& settings, const Services& services, Results& results)
      : config_(settings),
        observer_(services.observer),
        rows_(results.rows),
        store_(ledger_, services.spools),
        intake_(config_, ledger_, services.crew, results.rows),
        year_(config_, ledger_, services.kernels.meter_window(kWindowHours)),
        judge_(config_, ledger_, year_, services, results) {}

  void push(const Message& message) override {
    const InStage timed(observer_, "readings");
    intake_.push(message);
    if (message.arrival) arrival_ = seconds_of(message.arrival->time_since_epoch());
    keep_up();
  }

  /// A sender speaks only for its own meters, so those that are not yet overdue are still waited for.
  void flush() override {
    settle(Jumps::kPaused);
    Second complete = std::min(now_, reach().newest);
    for (int place = 0; place < ledger_.places(); ++place) {
      const Account& account = ledger_[place];
      if (account.wanted && account.reached >= now_ - config_.lateness) complete = std::min(complete, account.reached);
    }
    judge_.advance_to(floor_div(complete, kHour));
    judge_.end_week();
  }

  void finish() override {
    settle(Jumps::kEnded);
    judge_.advance_to(floor_div(reach().newest, kHour));
    judge_.end_week();
  }

  /// While no newer reading comes, time goes on by the clock, or a dead feed would leave no meter silent.
  bool advance_clock(const Tick& now) override {
    if (!reach().has_data()) return false;
    if (!moved_at_) {
      moved_at_ = now.uptime;
      return true;
    }
    const std::int64_t hours = (now.uptime - *moved_at_) / 1h;
    if (hours <= 0) return false;
    *moved_at_ += hours * 1h;
    now_ = std::max(now_, std::min(now_ + hours * kHour, seconds_of(now.wall.time_since_epoch())));
    keep_up();
    return true;
  }

  void begin_baseline() override { throw InputError(kNoModel); }
  std::string operate(const v1::Command& /*command*/) override { throw InputError(kNoModel); }

  void follow_settings() override {
    moved_at_.reset();  // the uptime has another zero
    judge_.follow_settings();
  }

  v1::Fleet meters(const v1::MeterRequest& request) override { return fleet_of(listed(), request); }

  Drawing view(const v1::ViewRequest& request, const Period& period, v1::View& view) override {
    v1::MeterRequest wanted;
    std::vector<int> places = listed();
    if (request.has_ranking()) {
      const std::string text = lower_case(request.ranking().text());
      std::erase_if(places, [&](int place) { return lower_case(ledger_[place].name).find(text) == std::string::npos; });
      wanted.set_ranked(true);
      wanted.set_skip(request.ranking().skip());
      wanted.set_count(kRanked);
      *view.mutable_fleet() = fleet_of(std::move(places), wanted);
      return {};
    }
    const std::string& name = request.has_meter() ? request.meter() : request.alarm().alarm().subject();
    if (!request.has_meter() && !std::ranges::binary_search(places, ledger_.find(name))) return {};
    const int place = find(name, places);
    wanted.set_meter(name);
    wanted.set_hours(!request.analytics());
    wanted.set_analytics(request.analytics());
    *view.mutable_fleet() = fleet_of(std::move(places), wanted);
    if (request.analytics()) return {};
    describe_days(config_, ledger_, place, judge_.stuck_days(place), period, view);
    cut_hours(period, *view.mutable_fleet()->mutable_meters(0));
    if (request.has_meter()) describe_profiles(config_.calendar, view.fleet().meters(0), view);
    return {};
  }

  bool work_ahead() override {
    return reach().has_data() && (year_.lay_out_some(reach().window_end()) || judge_.fit_ahead());
  }

  Duration time_to_find(v1::Alarm::Kind /*kind*/) const override { return std::chrono::weeks{1}; }

  bool watches(const std::string& subject) const override {
    const int place = ledger_.find(subject);
    return place >= 0 && judge_.is_started(place);
  }

  Progress progress() const override {
    Progress progress{.steps = reach().steps, .learned = 1};
    if (reach().has_data()) progress.time = TimePoint{std::chrono::seconds{reach().newest}};
    if (reach().judged != kNever) progress.judged = time_of_hour(reach().judged) - Duration{1};
    return progress;
  }

  std::string shortfall() const override { return reach().has_data() ? "" : "there is no reading of any meter"; }
  Duration patience() const override { return std::chrono::seconds{std::max(config_.lateness, 2 * kHour)}; }

  void save(Packer& packer) override {
    store_.save_changes();
    packer.add(kFormat, ledger_, store_, intake_, judge_, now_, arrival_, steps_, moved_at_);
  }

  void restore(const std::string& state) override {
    unpack(kFormat, state, ledger_, store_, intake_, judge_, now_, arrival_, steps_, moved_at_);
    store_.load();
  }

 private:
  const Reach& reach() const { return ledger_.reach; }

  void settle(Jumps::Feed feed) {
    const InStage timed(observer_, "readings");
    intake_.settle(feed);
    keep_up();
  }

  void keep_up() {
    judge_.catch_up();
    if (std::exchange(steps_, reach().steps) != reach().steps) moved_at_.reset();
    now_ = std::max(now_, std::min(reach().newest, arrival_));
    judge_.advance_to(floor_div(now_ - config_.lateness, kHour));
  }

  v1::Fleet fleet_of(std::vector<int> places, const v1::MeterRequest& request) {
    const InStage timed(observer_, "analytics");
    v1::Fleet fleet;
    fleet.set_size(places.size());
    fleet.set_waiting_rows(rows_.waiting());
    places = request.meter().empty() ? page_of(std::move(places), request) : std::vector{find(request.meter(), places)};
    if (!reach().has_data()) return fleet;

    const Hour end = reach().window_end();
    const Hour start = std::max(end - kWindowHours, floor_div(reach().first, kHour));
    set_time(*fleet.mutable_start(), time_of_hour(start));
    set_time(*fleet.mutable_end(), time_of_hour(end));
    if (reach().judged != kNever) set_time(*fleet.mutable_judged(), time_of_hour(reach().judged));
    for (const int place : places) {
      v1::Meter& meter = *fleet.add_meters();
      describe(ledger_[place], start, end, request.hours(), meter);
      judge_.describe(place, meter);
    }
    if (!request.analytics() || places.empty()) return fleet;
    year_.move_to(end);
    year_.analyse(places, *fleet.mutable_meters(), request.skip() > 0);
    return fleet;
  }

  std::vector<int> listed() const {
    std::vector<int> places;
    for (int place = 0; place < ledger_.places(); ++place) {
      if (ledger_[place].wanted && ledger_[place].heard != kNever) places.push_back(place);
    }
    return places;
  }

  std::vector<int> page_of(std::vector<int> places, const v1::MeterRequest& request) {
    const bool exports = request.ranked() && request.analytics();
    if (exports && request.skip() > 0 && !export_order_.empty()) {
      places = export_order_;
    } else if (request.ranked()) {
      std::vector<double> excess(ledger_.places());
      for (const int place : places) excess[place] = judge_.excess(place).first;
      std::ranges::stable_sort(places, std::greater(), [&](int place) { return excess[place]; });
      if (exports && request.count() == kMostDescribed) export_order_ = places;
    }
    places.erase(places.begin(), places.begin() + std::min<std::ptrdiff_t>(request.skip(), std::ssize(places)));
    places.resize(std::min<std::size_t>({places.size(), request.count(), kMostDescribed}));
    return places;
  }

  int find(const std::string& name, const std::vector<int>& listed) const {
    if (const int place = ledger_.find(name); std::ranges::binary_search(listed, place)) return place;
    if (!config_.wants(name)) throw InputError(fmt::format("the settings leave out '{}'", printable(name)));
    if (listed.empty()) throw InputError("no reading has come yet");
    std::vector<std::string> names(listed.size());
    std::ranges::transform(listed, names.begin(), [&](int place) { return ledger_[place].name; });
    throw InputError(
        fmt::format("there is no meter '{}'; the nearest is '{}'", printable(name), nearest(printable(name), names)));
  }

  MeterConfig config_;
  StageObserver& observer_;
  const RowCounts& rows_;
  Ledger ledger_{config_};
  LedgerStore store_;
  Intake intake_;
  Year year_;
  Judge judge_;
  /// The time that `lateness` counts back from: the newest reading's, but not ahead of the clock at its arrival.
  Second now_ = kNever;
  Second arrival_ = INT64_MAX;
  /// The uptime at which it last moved on, and the steps that the readings had made by then.
  std::optional<Duration> moved_at_;
  std::uint64_t steps_ = 0;
  /// So that readings which come between the parts of an export neither repeat a meter nor skip one.
  std::vector<int> export_order_;
};

void check(const Settings& settings) { const MeterConfig config(settings); }

/// Readings are kept in kWh and UTC, so every setting may change.
std::string shape(const Settings& /*settings*/) { return "kind meters"; }

std::unique_ptr<Pipeline> make(const Settings& settings, const Services& services, Results& results) {
  return std::make_unique<MeterPipeline>(settings, services, results);
}

}  // namespace

StreamKind stream_kind() { return {"meters", meter_schema, check, shape, Judge::trend_names, make}; }

}  // namespace millwatch::meters
