#pragma once

#include <memory>
#include <span>

#include "pipeline/core/pipeline.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/baseline/training.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors {

/// What a stream's stages share. All of it outlives them.
struct StageContext {
  const Settings& settings;
  const SensorConfig& config;
  const Scaling& scaling;
  Kernels& kernels;
  Results& results;
};

/// One analysis of a sensor stream. It is fitted or restored once, and then listens to rows and panes.
class Stage : public PaneListener {
 public:
  /// Each pane of the baseline, before fit().
  virtual void study(const Pane& /*pane*/) {}
  /// May run beside the live stream, so it adds to the report and leaves the context's results alone.
  /// `rows` is there for stages that need more than micro-clusters.
  virtual void fit(const Training& /*training*/, const BaselineRows& /*rows*/, v1::Baseline& /*report*/) {}
  virtual std::string save() const = 0;
  virtual void restore(const std::string& state) = 0;
};

struct StageType {
  std::string_view name;
  Schema settings;
  std::unique_ptr<Stage> (*make)(const StageContext&);
};

/// Those that the `stages` setting can name.
std::span<const StageType> stage_types();

/// The ones that the settings ask for. Throws InputError on an unknown name.
std::vector<const StageType*> chosen_stages(const Settings& settings);

}  // namespace millwatch::sensors
