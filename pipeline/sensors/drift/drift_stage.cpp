#include "pipeline/sensors/drift/drift_stage.hpp"

#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/drift/dissimilarity.hpp"
#include "pipeline/sensors/drift/drift_alarms.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr StateFormat kFormat{"drift", 1};
constexpr std::array<const char*, kMeasures> kScoreNames{"residual_score", "level_score", "spread_score"};

class DriftStage final : public Stage {
 public:
  explicit DriftStage(const StageContext& context)
      : context_(context), drift_(context.settings), alarms_(context_, drift_, model_) {}

  void fit(const Training& training, const BaselineRows& /*rows*/, v1::Baseline& report) override {
    model_ = DriftModel(training, context_.config, drift_);
    dissimilarity_ = Dissimilarity(training, context_.scaling);
    tracks_.assign(model_.states(), StateTrack(std::ssize(context_.scaling.tags)));
    report_readiness(report);
  }

  void on_pane(const Pane& pane) override {
    const SensorConfig& config = context_.config;
    dissimilarity_.slide(pane.clusters, config.panes);
    panes_.push_back(model_.examine(pane, config.hop));
    if (std::ssize(panes_) > config.panes) panes_.pop_front();
    if (std::ssize(panes_) < config.panes || pane.rows() == 0) return;

    PaneEvidence total = panes_.front();
    for (std::size_t i = 1; i < panes_.size(); ++i) total += panes_[i];
    const TimePoint start = pane.end - config.window() * config.interval;
    for (Index s = 0; s < model_.states(); ++s) {
      tracks_[s].update(total.states[s], model_.limits[s], drift_, config.panes, start);
    }
    const Judged window{pane, panes_, total, tracks_};
    dissimilarity_.publish(pane.end, context_.results.events);
    publish_scores(window);
    alarms_.judge(window);
  }

  std::string save() const override { return pack(kFormat, model_, dissimilarity_, panes_, tracks_, alarms_); }
  void restore(const std::string& state) override {
    unpack(kFormat, state, model_, dissimilarity_, panes_, tracks_, alarms_);
  }

 private:
  void report_readiness(v1::Baseline& report) const {
    Mask judged = Mask::Constant(std::ssize(context_.scaling.tags), false);
    for (Index s = 0; s < model_.states(); ++s) {
      report.mutable_states(static_cast<int>(s))->set_monitored(model_.limits[s].ready.any());
      judged = judged || model_.limits[s].ready;
    }
    if (!judged.any()) {
      throw InputError("the baseline has too many gaps to set any limit; use a longer one, or raise stale_after");
    }
    std::vector<std::string> patchy;
    for (Index j = 0; j < judged.size(); ++j) {
      if (!judged[j]) patchy.push_back(context_.scaling.tags[j].name);
    }
    if (patchy.empty()) return;
    report.add_warnings(
        fmt::format("{}: stale for too much of the baseline to set drift limits. Raise stale_after if "
                    "that is by design.",
                    list_some(patchy)));
  }

  void publish_scores(const Judged& window) {
    EventLog& events = context_.results.events;
    const TimePoint time = window.newest.end;
    for (Index s = 0; s < model_.states(); ++s) {
      if (!tracks_[s].scored().any()) continue;
      const auto rows = static_cast<std::uint64_t>(window.total.states[s].rows.maxCoeff());
      const Column worst = tracks_[s].score().rowwise().maxCoeff();
      events.trend(time, {"drift_score", state_name(s), worst.maxCoeff(), 1, rows});
      for (Index m = 0; m < kMeasures; ++m) events.trend(time, {kScoreNames.at(m), state_name(s), worst[m], 1, rows});
    }
    events.trend(time, {"outside_share", "", window.share_of(window.total.outside, model_), model_.novel_share,
                        static_cast<std::uint64_t>(window.total.rows)});
  }

  StageContext context_;
  DriftConfig drift_;
  DriftModel model_;
  Dissimilarity dissimilarity_;
  /// The window.
  std::deque<PaneEvidence> panes_;
  std::vector<StateTrack> tracks_;
  DriftAlarms alarms_;
};

}  // namespace

StageType stage_type() {
  return {"drift", DriftConfig::schema(),
          [](const StageContext& context) -> std::unique_ptr<Stage> { return std::make_unique<DriftStage>(context); }};
}

}  // namespace millwatch::sensors::drift
