#include "pipeline/sensors/faults/fitting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/baseline/states.hpp"
#include "pipeline/sensors/faults/healthy_scores.hpp"
#include "pipeline/sensors/faults/state_groups.hpp"
#include "pipeline/sensors/faults/state_rows.hpp"
#include "pipeline/sensors/held_row.hpp"

namespace millwatch::sensors::faults {
namespace {

constexpr Index kFolds = 5;
constexpr Index kSampleValues = Index{1} << 22;
constexpr Index kLeastSampleRows = 4096;
constexpr Index kMostSampleRows = Index{1} << 16;
constexpr std::int64_t kLeastRamp = 20;
/// A state that was seen only briefly has not shown how far it ranges.
constexpr double kRareGain = 0.25;
/// One model's scores are scaled by this much at most, either way.
constexpr double kMostGain = 10;
/// Of the commonest state's covariance, for a state that was hardly seen; and nothing after so many windows in it.
constexpr double kMostLoan = 0.5;
constexpr double kWellSeenWindows = 4;
/// Of the measurements.
constexpr double kMostUncalibrated = 0.1;
/// Of the alarm level, by a calibration file.
constexpr double kSuspectRise = 4;

/// One model, fitted without each block of its rows in turn.
struct Folds {
  Folds(const Members& members, const RowSample& sample, Gauge& gauge) {
    const Index rows = std::ssize(members.rows);
    std::vector<double> held_out;
    for (Index fold = 0; fold < kFolds; ++fold) {
      const Index first = rows * fold / kFolds;
      const Index last = rows * (fold + 1) / kFolds;
      starts.push_back(sample.times[members.rows[first]]);
      blind.push_back(members.fit(sample, first, last));
      Indices own;
      std::ranges::set_intersection(std::span(members.rows).subspan(first, last - first), members.own,
                                    std::back_inserter(own));
      std::ranges::copy(scores_of(blind.back(), sample, own, gauge), std::back_inserter(held_out));
    }
    high = std::clamp(quantile(held_out, 0.95), 1e-9, ceiling_of(held_out, members.recipe.pca.has_value()));
  }

  const Ellipsoid* blind_to(TimePoint time) const {
    return &blind[std::upper_bound(starts.begin() + 1, starts.end(), time) - starts.begin() - 1];
  }

  std::vector<TimePoint> starts;
  std::vector<Ellipsoid> blind;
  /// Of the held-out scores.
  double high = 0;
};

using ModelsAt = std::function<std::vector<const Ellipsoid*>(TimePoint)>;

struct Rehearsal {
  HealthyScores scores;
  std::int64_t longest_ramp = 0;
};

/// Scores healthy rows just as live ones are.
Rehearsal rehearse(const FaultModel& model, const StageContext& context, const FaultConfig& config,
                   const Calibration& healthy, const Indices& hidden, std::int64_t ramp, const ModelsAt& models_at) {
  Rehearsal result{{healthy.rows.rows(), context.config.window() * context.config.interval}};
  Gauge gauge(context.kernels);
  Gaps gaps(context.kernels, context.config.interval);
  Tracker tracker(model, config.rows);
  std::vector<const Ellipsoid*> loaded;
  replay_scaled(healthy.rows, healthy.tags, context.config, [&](const RowBlock& block) {
    gaps.take(block, model.patience, hidden, model.believes_frozen());
    for (std::span times = gaps.times(); !times.empty();) {
      if (auto models = models_at(times[0]); models != loaded) {
        gauge.load(loaded = std::move(models));
        tracker.forget_ways();
      }
      const std::size_t rows =
          std::ranges::partition_point(times, [&](TimePoint time) { return models_at(time) == loaded; }) -
          times.begin();
      const std::size_t tags = healthy.tags.size();
      gauge.project(gaps.values().last(times.size() * tags).first(rows * tags));
      for (std::size_t i = 0; i < rows; ++i) {
        gauge.turn_to(i);
        result.scores.add(times[i], tracker.next(gauge, ramp));
        result.longest_ramp = std::max(result.longest_ramp, tracker.crossing());
      }
      times = times.subspan(rows);
    }
  });
  return result;
}

void warn_of_peaks(const HealthyScores& scores, const Limits& limits, std::string_view source, v1::Baseline& report) {
  std::vector<std::string> times;
  for (const TimePoint time : scores.peaks_above(limits.alarm)) times.push_back(format_time(time));
  if (times.empty()) return;
  report.add_warnings(
      fmt::format("What {} holds at {} would raise FAULT. If that was a fault, {}; if not, expect its like to alarm.",
                  source, list_some(times, 3),
                  source == "the baseline" ? "use baseline_exclude" : "take it out, and give the file a new name"));
}

/// A few visits have not shown how a state follows slow things, such as the weather.
void borrow(Members& state, const Ellipsoid& lender, double window_rows) {
  const double share = kMostLoan * (1 - static_cast<double>(state.own.size()) / (kWellSeenWindows * window_rows));
  if (share <= 0) return;
  Scatter& loan = state.loan.emplace(lender.scatter());
  loan.deviations *= std::sqrt(share);
  loan.own *= share;
}

Indices rare_states(const std::vector<Indices>& groups, const Training& training, const SensorConfig& config) {
  Indices rare;
  for (Index s = 0; s < std::ssize(groups); ++s) {
    const Column rows = training.rows_per_window(clusters_of(groups[s], training), config.panes);
    if ((rows >= Presence(rows).least()).count() < Presence::windows_needed(config.panes)) rare.push_back(s);
  }
  return rare.size() < groups.size() ? rare : Indices();
}

}  // namespace

FaultModel fit_model(const StageContext& context, const FaultConfig& config, const Training& training,
                     const BaselineRows& rows, v1::Baseline& report) {
  const std::vector<ScaledTag>& tags = context.scaling.tags;
  FaultModel model{.pca = config.pca ? std::optional(config.variance) : std::nullopt,
                   .patience = patience_with_slow_tags(context, rows)};
  const RowSample sample(context, rows, model.patience,
                         std::clamp(kSampleValues / std::ssize(tags), kLeastSampleRows, kMostSampleRows));
  model.groups = group_states(sample, training);
  model.rare = rare_states(model.groups, training, context.config);
  Gauge gauge(context.kernels);
  std::vector<Members> members = sort_rows(sample, centres_of(model.groups, training), model.rare, model.pca, gauge);
  const std::span states = std::span(members).first(model.states());
  const Index commonest =
      std::ranges::max_element(states, {}, [](const Members& each) { return each.rows.size(); }) - states.begin();
  const Ellipsoid lender = states[commonest].fit(sample);
  const double window_rows =
      static_cast<double>(context.config.window() * sample.values.rows()) / static_cast<double>(rows.rows());
  std::vector<Folds> folds;
  for (Index m = 0; m < std::ssize(members); ++m) {
    if (m != commonest && m < model.states()) borrow(members[m], lender, window_rows);
    model.models.push_back(m == commonest ? lender : members[m].fit(sample));
    folds.emplace_back(members[m], sample, gauge);
  }

  // The commonest state keeps its plain score, and the others are scaled to fit the same limit.
  const std::vector<double> fitted = scores_of(model.models[commonest], sample, members[commonest].own, gauge);
  model.usual = std::reduce(fitted.begin(), fitted.end()) / static_cast<double>(fitted.size());
  model.gate = folds[commonest].high;
  for (Index m = 0; m < std::ssize(folds) && !model.pca; ++m) {
    const double gain = std::clamp(model.gate / folds[m].high, 1 / kMostGain, kMostGain);
    model.models[m].gain = gain * (model.is_rare(m) ? kRareGain : 1);
    for (Ellipsoid& blind : folds[m].blind) blind.gain = model.models[m].gain;
  }

  const std::int64_t most = config.ramp.value_or(std::max(context.config.window(), kLeastRamp));
  Rehearsal unseen = rehearse(model, context, config, {"", rows, tags}, {}, most, [&](TimePoint time) {
    std::vector<const Ellipsoid*> models(folds.size());
    std::ranges::transform(folds, models.begin(), [&](const Folds& each) { return each.blind_to(time); });
    return models;
  });
  model.ramp = std::max(std::min(2 * unseen.longest_ramp, most), kLeastRamp);
  model.held_out = unseen.scores.limits(unseen.scores.ceiling(config.pca));
  if (model.pca) model.held_out.limit = 1;
  warn_of_peaks(unseen.scores, model.held_out, "the baseline", report);
  if (std::ssize(members[commonest].rows) <= std::ssize(tags)) {
    report.add_warnings(fmt::format("With {} for {}, faults knows little of how they move together. Learn for longer.",
                                    count_of(members[commonest].rows.size(), "row"), count_of(tags.size(), "tag")));
  }
  return model;
}

void calibrate_model(FaultModel& model, const StageContext& context, const FaultConfig& config,
                     const Calibration& calibration, const Indices& rezeroed, v1::Baseline& report) {
  model.calibrated.reset();
  const auto pass_over = [&](const std::string& why) {
    report.add_warnings(
        fmt::format("faults.calibration is not used, as it {}. The limits come from the baseline.", why));
  };
  std::vector<const ScaledTag*> absent;
  for (const ScaledTag& tag : calibration.tags) {
    if (context.config.watches(tag.name)) absent.push_back(&tag);
  }
  calibration.rows.replay([&](std::int64_t /*slot*/, std::span<const double> row) {
    std::erase_if(absent, [&](const ScaledTag* tag) { return !std::isnan(good_value(*tag, row)); });
  });
  std::vector<std::string> names(absent.size());
  std::ranges::transform(absent, names.begin(), &Tag::name);
  if (std::ssize(absent) > kMostUncalibrated * std::ssize(calibration.tags)) {
    return pass_over("has no good value of " + list_some(names));
  }
  if (!absent.empty()) {
    report.add_warnings(
        fmt::format("faults.calibration has no good value of {}, so the limits may be too low.", list_some(names)));
  }
  // The file may be from before a transmitter was replaced, or from after.
  Rehearsal healthy = rehearse(model, context, config, calibration, rezeroed, config.ramp.value_or(model.ramp),
                               [&](TimePoint) { return model.all(); });
  if (healthy.scores.rows() < HealthyScores::kLeastRows) {
    return pass_over(
        fmt::format("has {}, and needs {}", count_of(healthy.scores.rows(), "usable row"), HealthyScores::kLeastRows));
  }
  model.calibrated = {calibration.file, healthy.scores.limits()};
  if (const double rise = model.calibrated->second.alarm / model.held_out.alarm; rise > kSuspectRise) {
    report.add_warnings(fmt::format(
        "faults.calibration makes the alarm level {} times as high as the baseline does, which hides smaller faults. "
        "Check that the file is healthy, and shows the plant as the baseline does.",
        rough_amount(rise)));
  }
  warn_of_peaks(healthy.scores, model.calibrated->second, "faults.calibration", report);
}

void extend_model(FaultModel& model, const Training& training, Index first) {
  const Index known = model.states();
  Scatter ramps = model.models.back().scatter();
  const double ramp_gain = model.models.back().gain;
  Index grouped = 0;
  for (const Indices& group : model.groups) grouped += std::ssize(group);
  while (grouped < std::ssize(training.states)) model.groups.push_back({grouped++});
  model.models.resize(model.states());
  for (Index s = 0; s < model.states(); ++s) {
    const Indices clusters = clusters_of(model.groups[s], training);
    if (clusters.back() < first) continue;
    std::erase(model.rare, s);
    Scatter scatter(training.clusters.pick(clusters));
    const Ellipsoid nearest = std::ranges::min(std::span(model.models).first(known), {}, [&](const Ellipsoid& state) {
      return (state.centre - scatter.centre).square().sum();
    });
    Scatter way = scatter;
    way.deviations = (scatter.centre - ramps.centre).matrix() / 2;
    ramps.widen(way);
    ramps.rows = scatter.rows;
    scatter.widen(nearest.scatter());
    model.models[s] = {scatter, {model.pca, nearest.whole()}};
    model.models[s].gain = nearest.gain;
  }
  if (model.models.size() == 1) return;
  model.models.emplace_back(ramps, Recipe{model.pca, model.models[0].whole()}).gain = ramp_gain;
}

}  // namespace millwatch::sensors::faults
