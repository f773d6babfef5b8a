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
      : context_(context),
        drift_(context.settings),
        window_(context.config, drift_, model_),
        alarms_(context_, drift_, model_) {}

  void fit(const Training& training, const BaselineRows& /*rows*/, v1::Baseline& report) override {
    model_ = DriftModel(training, context_.config, drift_);
    dissimilarity_ = Dissimilarity(training, context_.scaling);
    report_readiness(report);
  }

  void on_pane(const Pane& pane) override {
    dissimilarity_.slide(pane.clusters, context_.config.panes);
    window_.slide(pane);
    if (!window_.full() || pane.rows() == 0) return;

    const Judged window = window_.judge(pane.end);
    dissimilarity_.publish(pane.end, context_.results.events);
    publish_scores(pane.end, window);
    alarms_.judge(pane, window);
  }

  std::string save() const override { return pack(kFormat, model_, dissimilarity_, window_, alarms_); }
  void restore(const std::string& state) override { unpack(kFormat, state, model_, dissimilarity_, window_, alarms_); }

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

  void publish_scores(TimePoint time, const Judged& window) {
    EventLog& events = context_.results.events;
    for (Index s = 0; s < model_.states(); ++s) {
      if (!window.tracks[s].scored().any()) continue;
      const auto rows = static_cast<std::uint64_t>(window.total.states[s].rows.maxCoeff());
      const Column worst = window.tracks[s].score().rowwise().maxCoeff();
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
  DriftWindow window_;
  DriftAlarms alarms_;
};

}  // namespace

StageType stage_type() {
  return {"drift", DriftConfig::schema(),
          [](const StageContext& context) -> std::unique_ptr<Stage> { return std::make_unique<DriftStage>(context); }};
}

}  // namespace millwatch::sensors::drift
