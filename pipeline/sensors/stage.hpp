#pragma once

#include <memory>
#include <span>

#include "pipeline/core/pipeline.hpp"
#include "pipeline/core/state.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/baseline/training.hpp"
#include "pipeline/sensors/expectation.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors {

/// What a stream's stages share. All of it outlives them.
struct StageContext {
  const Settings& settings;
  const SensorConfig& config;
  const Scaling& scaling;
  /// The operating states' names.
  const std::vector<std::string>& states;
  Kernels& kernels;
  Results& results;
  /// False if no command will come.
  bool operated;
  const Crew& crew;
};

/// Live data that could be added to the baseline as one operating state.
struct Proposal {
  /// Only their clusters and stale tags are set.
  std::vector<Pane> panes;
  TimePoint start;
  /// What that would absorb, in a few lines.
  std::string description;
};

/// A file of healthy rows to set limits by.
struct Calibration {
  std::string file;
  const BaselineRows& rows;
  /// The stream's measurements, with their columns in these rows.
  std::vector<ScaledTag> tags;
};

/// One analysis of a sensor stream. It is fitted, or takes on a model and perhaps a state, and then listens to rows and
/// panes.
class Stage : public PaneListener {
 public:
  /// Each pane of the baseline, before fit().
  virtual void study(const Pane& /*pane*/) {}
  /// May run beside the live stream, so it adds to the report and leaves the context's results alone.
  /// `rows` is there for stages that need more than micro-clusters.
  virtual void fit(const Training& /*training*/, const BaselineRows& /*rows*/, v1::Baseline& /*report*/) {}
  /// Follows fit(), at once or much later.
  virtual void calibrate(const Calibration& /*calibration*/, v1::Baseline& /*report*/) {}
  /// The training set has gained a state, or rows of one, from this period.
  virtual void refit(Period /*accepted*/, const Training& /*training*/, v1::Baseline& /*report*/) {}
  /// What has been seen lately of this state or, without one, of the unknown one that the plant was last in.
  virtual std::optional<Proposal> propose(std::optional<Index> /*state*/) const { return std::nullopt; }

  /// Takes a tag out of the alarms, and forgets what it has shown. `why` ends "A is ...".
  virtual void set_aside(TimePoint /*time*/, const std::string& /*tag*/, std::string_view /*why*/) {}
  /// This measurement has a new zero point from now on.
  virtual void rezero(Index /*tag*/) {}
  virtual void describe(v1::ModelStatus& /*status*/) const {}
  /// What it takes for healthy, if it has a model of that.
  virtual std::vector<Normal> normals() const { return {}; }
  /// How many of the last pane's rows were in no known state, and then in each. Empty if it cannot tell.
  virtual std::vector<double> rows_by_state() const { return {}; }

  /// What it has learned, and apart from that what it has made of the live data.
  virtual void save_model(Packer& /*packer*/) {}
  virtual void adopt(const std::string& /*model*/) {}
  virtual void save(Packer& packer) const = 0;
  virtual void restore(const std::string& state) = 0;
};

struct StageType {
  std::string_view name;
  Schema settings;
  std::vector<std::string> trends;
  std::unique_ptr<Stage> (*make)(const StageContext&);
};

/// Those that the `stages` setting can name.
std::span<const StageType> stage_types();

/// Those that every stream has.
std::span<const StageType> standing_stages();

/// Of all stages.
std::vector<std::string> trend_names();

/// The ones that the settings ask for. Throws InputError on an unknown name.
std::vector<const StageType*> chosen_stages(const Settings& settings);

}  // namespace millwatch::sensors
