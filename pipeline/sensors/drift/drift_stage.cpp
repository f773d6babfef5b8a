#include "pipeline/sensors/drift/drift_stage.hpp"

#include "pipeline/core/state.hpp"
#include "pipeline/sensors/drift/coverage_watch.hpp"
#include "pipeline/sensors/drift/dissimilarity.hpp"
#include "pipeline/sensors/drift/drift_alarms.hpp"
#include "pipeline/sensors/drift/drift_report.hpp"
#include "pipeline/sensors/drift/sightings.hpp"
#include "pipeline/sensors/drift/zero_points.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr StateFormat kFormat{"drift", 1};
constexpr StateFormat kModelFormat{"drift model", 1};
constexpr std::array<const char*, kMeasures> kScoreNames{"residual_score", "level_score", "spread_score"};

class DriftStage final : public Stage {
 public:
  explicit DriftStage(const StageContext& context)
      : context_(context),
        drift_(context.settings),
        window_(context.config, drift_, model_, context.crew),
        jumps_(context.config, drift_, context.scaling),
        settling_(model_),
        alarms_(context_, drift_, model_, jumps_, settling_),
        coverage_(context_, model_),
        zero_points_(context_),
        sightings_(context_, model_) {}

  void study(const Pane& pane) override { jumps_.study(pane); }

  void fit(const Training& training, const BaselineRows& /*rows*/, v1::Baseline& report) override {
    model_ = DriftModel(training, context_.config, drift_);
    dissimilarity_.fit(training, context_.scaling);
    jumps_.set_limits();
    add_to_report(report, model_, jumps_.limits(), context_.scaling, drift_);
  }

  void refit(Period accepted, const Training& training, v1::Baseline& report) override {
    model_ = DriftModel(training, context_.config, drift_);
    dissimilarity_.fit(training, context_.scaling);
    report_limits(report, model_, context_.scaling, drift_);
    window_.examine_again();
    sightings_.clear();
    alarms_.accept_state(accepted);
  }

  std::optional<Proposal> propose(std::optional<Index> state) const override {
    std::optional<Proposal> proposal = sightings_.propose(state);
    if (proposal) proposal->description += alarms_.effect_of_accepting(proposal->start);
    return proposal;
  }

  void set_aside(TimePoint time, const std::string& name, std::string_view why) override {
    const auto tag = find_tag(context_.scaling.tags, name);
    if (!tag) return;
    window_.forget(*tag);
    jumps_.forget(*tag);
    alarms_.set_aside(time, *tag, why);
  }

  void rezero(Index tag) override {
    zero_points_.begin(tag);
    sightings_.clear();
  }
  void describe(v1::ModelStatus& status) const override { zero_points_.describe(status); }
  std::vector<Normal> normals() const override { return model_.factors.normals(); }

  std::vector<double> rows_by_state() const override {
    const PaneEvidence& pane = window_.newest().evidence;
    std::vector<double> rows{pane.outside};
    rows.insert(rows.end(), pane.state_rows.begin(), pane.state_rows.end());
    return rows;
  }

  /// What goes side by side shares nothing that it changes. Only the dissimilarity adds events meanwhile.
  void on_pane(const Pane& given) override {
    const std::optional<Pane> corrected = zero_points_.correct(given);
    const Pane& pane = corrected ? *corrected : given;
    std::optional<LastingJump> jump;
    std::optional<Judged> window;
    context_.crew.side_by_side(
        values_of(pane), [&] { window = slide_and_judge(given, pane); }, [&] { jump = jumps_.slide(pane); });
    if (!window_.full()) return;

    if (window) {
      publish_scores(pane.end, *window);
      alarms_.judge(pane.end, *window);
    }
    if (jump) alarms_.report(pane.end, *jump);
    if (const PaneEvidence total = window_.total(); total.rows > 0) coverage_.judge(pane, total, alarms_.outgrown());
  }

  void save_model(Packer& packer) override {
    packer.add(kModelFormat, model_, dissimilarity_.model(), jumps_.model(), zero_points_);
  }
  void adopt(const std::string& model) override {
    auto centroids = dissimilarity_.model();
    unpack(kModelFormat, model, model_, centroids, jumps_.model(), zero_points_);
  }
  void save(Packer& packer) const override {
    packer.add(kFormat, dissimilarity_, window_, jumps_, settling_, alarms_, coverage_, sightings_);
  }
  void restore(const std::string& state) override {
    unpack(kFormat, state, dissimilarity_, window_, jumps_, settling_, alarms_, coverage_, sightings_);
  }

 private:
  static std::size_t values_of(const Pane& pane) { return pane.clusters.mean.size() + pane.samples.size(); }

  std::optional<Judged> slide_and_judge(const Pane& given, const Pane& pane) {
    context_.crew.side_by_side(
        values_of(pane), [&] { window_.slide(pane); },
        [&] { dissimilarity_.slide(pane.clusters, context_.config.panes); });
    zero_points_.measure(given, window_.newest(), window_.excused(), model_.factors);
    // What is left of a window before a gap was judged when it had more around it.
    const bool judges = window_.full() && pane.rows() > 0;
    std::optional<Judged> window;
    const auto judge = [&] {
      if (judges) window = window_.judge(pane.end);
    };
    context_.crew.side_by_side(values_of(pane), judge, [&] {
      settling_.add(window_.newest());
      if (context_.operated) sightings_.add(pane.end, window_.newest(), alarms_.any());
      if (judges) dissimilarity_.publish(pane.end, context_.states, context_.results.events);
    });
    return window;
  }

  void publish_scores(TimePoint time, const Judged& window) {
    EventLog& events = context_.results.events;
    for (Index s = 0; s < model_.states(); ++s) {
      if (!window.tracks[s].scored().any()) continue;
      const auto rows = static_cast<std::uint64_t>(window.total.states[s].rows.maxCoeff());
      const Column worst = window.tracks[s].score().rowwise().maxCoeff();
      events.trend(time, {"drift_score", context_.states[s], worst.maxCoeff(), 1, rows});
      for (Index m = 0; m < kMeasures; ++m)
        events.trend(time, {kScoreNames.at(m), context_.states[s], worst[m], 1, rows});
    }
    events.trend(time, {"outside_share", "", window.share_of(window.total.outside, model_), model_.novel_share,
                        static_cast<std::uint64_t>(window.total.rows)});
  }

  StageContext context_;
  DriftConfig drift_;
  DriftModel model_;
  Dissimilarity dissimilarity_;
  DriftWindow window_;
  JumpWatch jumps_;
  Settling settling_;
  DriftAlarms alarms_;
  CoverageWatch coverage_;
  ZeroPoints zero_points_;
  Sightings sightings_;
};

}  // namespace

StageType stage_type() {
  return {"drift",
          DriftConfig::schema(),
          {"drift_score", kScoreNames[0], kScoreNames[1], kScoreNames[2], "outside_share", "coverage", "dissimilarity",
           "dissimilarity_previous"},
          [](const StageContext& context) -> std::unique_ptr<Stage> { return std::make_unique<DriftStage>(context); }};
}

}  // namespace millwatch::sensors::drift
