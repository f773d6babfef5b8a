#include "pipeline/sensors/faults/fault_stage.hpp"

#include <cereal/types/utility.hpp>

#include "pipeline/core/state.hpp"
#include "pipeline/sensors/baseline/report.hpp"
#include "pipeline/sensors/faults/fault_alarms.hpp"
#include "pipeline/sensors/faults/fitting.hpp"
#include "pipeline/sensors/faults/offsets.hpp"

namespace millwatch::sensors::faults {
namespace {

constexpr StateFormat kFormat{"faults", 1};
constexpr StateFormat kModelFormat{"faults model", 1};

/// One row's part in the trends.
struct Reading {
  double score = 0;
  /// With PCA, each with the limit of the model that it was held against.
  std::pair<double, double> t2;
  std::pair<double, double> q;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(score, t2, q);
  }
};

class FaultStage final : public Stage {
 public:
  explicit FaultStage(const StageContext& context)
      : context_(context),
        config_(context.settings, context.config.interval),
        dropped_(dropped_tags(context.scaling, context.config)),
        gaps_(context.kernels, context.config.interval),
        gauge_(context.kernels),
        offsets_(context.config.window()),
        tracker_(model_, config_.rows),
        alarms_(context_, model_, config_.rows) {}

  void fit(const Training& training, const BaselineRows& rows, v1::Baseline& report) override {
    model_ = fit_model(context_, config_, training, rows, report);
    clusters_ = training.clusters.size();
    load();
    add_to(report);
  }

  void calibrate(const Calibration& calibration, v1::Baseline& report) override {
    calibrate_model(model_, context_, config_, calibration, offsets_.tags(), report);
    add_to(report);
  }

  void refit(Period accepted, const Training& training, v1::Baseline& report) override {
    extend_model(model_, training, std::exchange(clusters_, training.clusters.size()));
    load();
    add_to(report);
    tracker_.start_again();
    alarms_.accept_state(accepted);
  }

  void set_aside(TimePoint time, const std::string& tag, std::string_view why) override {
    if (alarms_.set_aside(time, tag, why)) tracker_.start_again();
  }
  void rezero(Index tag) override { offsets_.begin(tag); }
  void describe(v1::ModelStatus& status) const override { add_to(*status.mutable_baseline()); }

  std::vector<Normal> normals() const override {
    std::vector<Normal> states;
    for (const Ellipsoid& model : std::span(model_.models).first(model_.states()))
      states.push_back({model.centre, model.unit, model.axes, model.variance});
    return states;
  }
  std::vector<double> rows_by_state() const override { return ended_rows_by_state_; }

  void on_rows(const RowBlock& block) override {
    gaps_.take(block, model_.patience, dropped_, model_.believes_frozen());
    const std::size_t tags = model_.patience.size();
    for (std::span times = gaps_.times(); !times.empty();) {
      const std::size_t count = std::min(times.size(), offsets_.rows_at_a_time());
      const auto part_of = [&](auto values) { return values.last(times.size() * tags).first(count * tags); };
      if (!offsets_.empty()) offsets_.correct(part_of(gaps_.values_to_change()), tags);
      gauge_.project(part_of(gaps_.values()));
      for (std::size_t i = 0; i < count; ++i) judge(times[i], i);
      times = times.subspan(count);
    }
  }

  void on_pane(const Pane& pane) override {
    ended_rows_by_state_ = std::exchange(rows_by_state_, {});
    if (pane.rows() > 0) alarms_.end_hop(pane.end);
    if (rows_ > 0) publish(pane.end, highest_, std::exchange(rows_, 0));
  }

  void save_model(Packer& packer) override { packer.add(kModelFormat, model_, clusters_, offsets_); }
  void adopt(const std::string& model) override {
    unpack(kModelFormat, model, model_, clusters_, offsets_);
    load();
  }
  void save(Packer& packer) const override {
    packer.add(kFormat, gaps_, tracker_, alarms_, highest_, rows_, rows_by_state_);
  }
  void restore(const std::string& state) override {
    unpack(kFormat, state, gaps_, tracker_, alarms_, highest_, rows_, rows_by_state_);
  }

 private:
  void load() {
    gauge_.load(model_.all());
    tracker_.forget_ways();
  }

  bool calibrated() const { return config_.calibrated && model_.calibrated; }
  Limits limits() const {
    const Limits& learned = calibrated() ? model_.calibrated->second : model_.held_out;
    return {learned.limit, config_.margin * learned.alarm, config_.margin * learned.quiet};
  }

  void judge(TimePoint time, std::size_t row) {
    gauge_.turn_to(row);
    const Scored scored = tracker_.next(gauge_, config_.ramp.value_or(model_.ramp));
    rows_by_state_.resize(context_.states.size() + 1);
    ++rows_by_state_[model_.groups[scored.state][0] + 1];
    Reading reading{scored.score};
    if (model_.pca) {
      const Ellipsoid& model = gauge_.model(scored.model);
      const Projection& projection = gauge_.projection(scored.model);
      reading.t2 = {model.t2(projection), model.t2_limit};
      reading.q = {model.q(projection), model.q_limit};
    }
    if (config_.every_row) {
      publish(time, reading, 1);
    } else if (rows_++ == 0 || reading.score > highest_.score) {
      highest_ = reading;
    }
    alarms_.judge(time, scored, limits(), gauge_);
    offsets_.measure(row, scored, gauge_);
  }

  /// Without a subject, since a state that the plant has left would keep its last score for good.
  void publish(TimePoint time, const Reading& reading, std::uint64_t rows) {
    EventLog& events = context_.results.events;
    events.trend(time, {"fault_score", "", reading.score, limits().limit, rows});
    if (!model_.pca) return;
    events.trend(time, {"t2", "", reading.t2.first, reading.t2.second, rows});
    events.trend(time, {"q", "", reading.q.first, reading.q.second, rows});
  }

  void add_to(v1::Baseline& report) const {
    v1::FaultLimits& out = *report.mutable_faults();
    out.Clear();
    out.set_method(model_.pca ? "pca" : "mahalanobis");
    out.set_limit(limits().limit);
    out.set_alarm_level(limits().alarm);
    if (calibrated()) out.set_calibration(model_.calibrated->first);
    for (Index s = 0; model_.pca && s < model_.states(); ++s) {
      const Ellipsoid& model = model_.models[s];
      v1::FaultLimits::Pca& pca = *out.add_pca();
      pca.set_state(context_.states[model_.groups[s][0]]);
      pca.set_components(model.components);
      pca.set_t2_limit(model.t2_limit);
      if (model.components < model.tags()) pca.set_q_limit(model.q_limit);
    }
    const Row sizes = error_for(limits().alarm - model_.usual, model_);
    for (Index j = 0; j < sizes.size(); ++j) {
      const ScaledTag& tag = context_.scaling.tags[j];
      entry_for(tag, report).set_fault_size(sizes[j] * tag.scale);
    }
  }

  StageContext context_;
  FaultConfig config_;
  Indices dropped_;
  Gaps gaps_;
  Gauge gauge_;

  FaultModel model_;
  /// The micro-clusters of the training set that it has taken in.
  Index clusters_ = 0;
  Offsets offsets_;

  Tracker tracker_;
  FaultAlarms alarms_;
  /// Of the open pane.
  Reading highest_;
  std::uint64_t rows_ = 0;
  std::vector<double> rows_by_state_;
  std::vector<double> ended_rows_by_state_;
};

}  // namespace

StageType stage_type() {
  return {"faults",
          FaultConfig::schema(),
          {"fault_score", "t2", "q"},
          [](const StageContext& context) -> std::unique_ptr<Stage> { return std::make_unique<FaultStage>(context); }};
}

}  // namespace millwatch::sensors::faults
