#include "pipeline/sensors/sensor_pipeline.hpp"

#include <algorithm>

#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/intake/row_screen.hpp"
#include "pipeline/sensors/monitor.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"sensor stream", 1};
/// Leaves room for local times that are sent as if they were UTC.
constexpr Duration kMostAheadOfClock = std::chrono::days{1};
const std::string kUnlearnedKey = "baseline";

class SensorPipeline final : public Pipeline {
 public:
  SensorPipeline(const Settings& settings, const Services& services, Results& results)
      : settings_(settings),
        config_(settings),
        services_(services),
        results_(results),
        tags_(config_),
        grid_(config_, results.rows, [this](std::int64_t slot, auto row) { on_row(slot, row); }),
        screen_(config_, tags_),
        unhealthy_(settings.periods(kBaselineExclude)),
        baseline_(services.spool) {}

  void push(const Message& message) override {
    const InStage timed(services_.observer, "grid");
    const Readings readings(message);
    const std::span columns = tags_.columns(readings);
    const auto unknown = readings.dense() ? std::ranges::count(columns, TagIndex::kUnknown) : 0;
    const TimePoint latest = message.arrival ? *message.arrival + kMostAheadOfClock : TimePoint::max();
    std::vector<double> values(readings.width());
    for (const std::uint32_t i : readings.order()) {
      const std::span to = columns.subspan(readings.first_column(i), values.size());
      const TimePoint time = readings.time(i);
      ++results_.rows.received;
      if (time > latest) {
        results_.rows.drop(Reason::kFuture);
      } else if (!readings.dense() && to[0] < 0) {
        results_.rows.drop(Reason::kUnknownTag);
      } else {
        readings.copy_values(i, values);
        grid_.add(time, to, values);
        results_.rows.unknown_values += unknown;
      }
    }
    if (monitor_) monitor_->drain();
  }

  void flush() override {
    grid_.flush();
    if (monitor_) monitor_->drain();
  }

  void begin_baseline() override { given_baseline_ = true; }

  void end_baseline() override {
    grid_.flush();
    if (baseline_.rows() < least_rows()) throw InputError(shortfall());
    learn(baseline_.last() + 1);
    given_baseline_ = false;
    grid_.restart();
    screen_.restart();
    monitor_->restart();
    results_.rows = {};  // they count what the stream is sent
  }

  Progress progress() const override {
    Progress progress{.steps = grid_.slots_opened(), .learned = 1};
    if (grid_.newest()) progress.time = config_.time_of(*grid_.newest());
    if (!monitor_) {
      const auto share = [](std::int64_t part, std::int64_t whole) { return static_cast<double>(part) / whole; };
      progress.learned = std::min({share(baseline_.last() + 1 - baseline_.first(), config_.baseline),
                                   share(baseline_.rows(), least_rows()), 0.99});
    }
    return progress;
  }

  std::string shortfall() const override {
    if (monitor_) {
      if (live_span_ >= config_.window()) return "";
      return fmt::format("there are {} rows after the baseline, and it takes a window of {} rows ({}) to judge them",
                         live_span_, config_.window(), config_.span_of(config_.window()));
    }
    if (baseline_.rows() < least_rows()) {
      return fmt::format(
          "the baseline is too short: it has {} rows, and needs {} windows, which is {} rows ({}); "
          "give it more data or shorten window{}",
          baseline_.rows(), kLeastBaselineWindows, least_rows(), config_.span_of(least_rows()),
          baseline_.left_out() == 0
              ? ""
              : fmt::format(". suppress_when or baseline_exclude left out {} more", baseline_.left_out()));
    }
    return fmt::format(
        "the data ends after {}, within the baseline of {}; it takes {} with one window to judge; "
        "give it more data or shorten baseline",
        config_.span_of(baseline_.last() + 1 - baseline_.first()), config_.span_of(config_.baseline),
        config_.span_of(config_.baseline + config_.window()));
  }

  Duration patience() const override { return std::max<Duration>(10 * config_.interval, std::chrono::minutes{1}); }

  std::string save() override {
    return pack(kFormat, tags_, grid_, screen_, baseline_, given_baseline_, live_start_, live_span_,
                monitor_ ? std::optional(monitor_->scaling()) : std::nullopt, monitor_ ? monitor_->save() : "");
  }

  void restore(const std::string& state) override {
    std::optional<Scaling> scaling;
    std::string monitor;
    unpack(kFormat, state, tags_, grid_, screen_, baseline_, given_baseline_, live_start_, live_span_, scaling,
           monitor);
    monitor_ = scaling ? make_monitor(std::move(*scaling)) : nullptr;
    if (monitor_) monitor_->restore(monitor);
  }

 private:
  std::int64_t least_rows() const { return kLeastBaselineWindows * config_.window(); }

  std::unique_ptr<Monitor> make_monitor(Scaling scaling) {
    return std::make_unique<Monitor>(settings_, config_, std::move(scaling), services_, results_);
  }

  void on_row(std::int64_t slot, std::span<const double> values) {
    learn_if_due(slot);
    const auto [row, suppressed] = screen_.pass(slot, values);
    if (monitor_) {
      if (!live_start_) live_start_ = slot;
      live_span_ = slot + 1 - *live_start_;
      return suppressed ? monitor_->add_suppressed(slot, row) : monitor_->add(slot, row);
    }
    if (!suppressed &&
        std::ranges::none_of(unhealthy_, [&](const Period& p) { return p.contains(config_.time_of(slot)); })) {
      baseline_.append(slot, row);
    } else {
      baseline_.leave_out(slot);
    }
    if (baseline_full() && (given_baseline_ || baseline_.rows() < least_rows())) {
      const auto problem =
          fmt::format("the baseline outgrew baseline_limit ({}) after {} rows; raise it",
                      format_bytes(static_cast<std::int64_t>(config_.baseline_bytes)), baseline_.rows());
      if (given_baseline_) throw settings_.error(kBaselineLimit, problem);
      return start_again(slot, problem);
    }
    learn_if_due(slot + 1);
  }

  bool baseline_full() const { return baseline_.bytes() > config_.baseline_bytes; }

  /// The baseline ends with the first pane that makes it long enough, in time and in rows.
  void learn_if_due(std::int64_t next_slot) {
    if (monitor_ || given_baseline_ || baseline_.rows() < least_rows()) return;
    const std::int64_t length = (next_slot - baseline_.first()) / config_.hop * config_.hop;
    const std::int64_t end = baseline_.first() + length;
    if (end <= baseline_.last() || (length < config_.baseline && !baseline_full())) return;
    try {
      learn(end);
    } catch (const InputError& error) {
      start_again(end, error.what());
    }
  }

  void learn(std::int64_t end) {
    const InStage timed(services_.observer, "fit");
    auto monitor = make_monitor(fit_scaling(baseline_, tags_, config_));
    v1::Baseline report = monitor->fit(baseline_, end);
    add_warnings(report, end);
    *results_.events.add(config_.time_of(end)).mutable_baseline() = std::move(report);
    results_.alarms.clear(config_.time_of(end), kUnlearnedKey, "A baseline has been learned");
    monitor_ = std::move(monitor);
    tags_.close();
    baseline_.clear();
  }

  /// Of rows that were lost, and of settings that had no effect.
  void add_warnings(v1::Baseline& report, std::int64_t end) const {
    if (baseline_full()) report.add_warnings("The baseline ended early, at baseline_limit.");
    const RowCounts& rows = results_.rows;
    if (const auto strays = rows.received - rows.processed - rows.dropped_for(Reason::kUnknownTag);
        given_baseline_ && strays > 0) {
      report.add_warnings(
          fmt::format("Left out {} of the baseline, far in time from all others.", count_of(strays, "row")));
    }
    if (const auto unused = tags_.unused_exclusions(); !unused.empty()) {
      report.add_warnings(fmt::format("exclude lists {}, which the stream has not sent.", list_some(unused)));
    }
    for (const std::string& problem : config_.rules.unmatched(tags_.names())) report.add_warnings(problem + ".");
    if (const auto losses = screen_.heavy_losses(); !losses.empty()) {
      report.add_warnings(fmt::format("bad_values or valid_range took many values from {}.", list_some(losses)));
    }
    for (const Period& period : unhealthy_) {
      if (period.start < config_.time_of(end) && period.end > config_.time_of(baseline_.first())) continue;
      report.add_warnings(fmt::format("baseline_exclude has the period from {}, which lies outside the baseline.",
                                      format_time(period.start)));
    }
  }

  void start_again(std::int64_t slot, const std::string& problem) {
    baseline_.clear();
    if (results_.alarms.active(kUnlearnedKey)) return;
    results_.alarms.raise(config_.time_of(slot), kUnlearnedKey,
                          {.kind = v1::Alarm::NOT_MONITORING, .message = "Learning starts again, as " + problem});
  }

  Settings settings_;
  SensorConfig config_;
  Services services_;
  Results& results_;
  TagIndex tags_;
  Grid grid_;
  RowScreen screen_;
  std::vector<Period> unhealthy_;
  BaselineRows baseline_;
  /// Between begin_baseline() and end_baseline().
  bool given_baseline_ = false;
  std::unique_ptr<Monitor> monitor_;
  /// The slots that the monitor has had.
  std::optional<std::int64_t> live_start_;
  std::int64_t live_span_ = 0;
};

Schema schema() {
  Schema all{&kInterval,     &kWindow,   &kHop,        &kBaseline,        &kBaselineExclude, &kBaselineLimit,
             &kTags,         &kExclude,  &kRoles,      &kBadValues,       &kValidRange,      &kSuppressWhen,
             &kSettlingTime, &kLateness, &kStaleAfter, &kStaleAlarmAfter, &kMicroClusters,   &kStages};
  for (const StageType& type : stage_types()) all.insert(all.end(), type.settings.begin(), type.settings.end());
  return all;
}

void check(const Settings& settings) {
  const SensorConfig config(settings);
  chosen_stages(settings);
}

std::unique_ptr<Pipeline> make(const Settings& settings, const Services& services, Results& results) {
  return std::make_unique<SensorPipeline>(settings, services, results);
}

}  // namespace

StreamKind stream_kind() { return {"sensors", schema, check, make}; }

}  // namespace millwatch::sensors
