#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/drift/drift_stage.hpp"
#include "pipeline/sensors/faults/fault_stage.hpp"
#include "pipeline/sensors/flat_watch.hpp"
#include "pipeline/sensors/map/map_stage.hpp"
#include "pipeline/sensors/stage.hpp"
#include "pipeline/sensors/stale_watch.hpp"
#include "pipeline/sensors/suppression_watch.hpp"

namespace millwatch::sensors {

std::span<const StageType> stage_types() {
  static const std::array types{drift::stage_type(), faults::stage_type(), map::stage_type()};
  return types;
}

std::span<const StageType> standing_stages() {
  static const std::array types{suppression_watch(), stale_watch(), flat_watch()};
  return types;
}

std::vector<std::string> trend_names() {
  std::vector<std::string> names;
  for (const std::span types : {stage_types(), standing_stages()}) {
    for (const StageType& type : types) names.insert(names.end(), type.trends.begin(), type.trends.end());
  }
  return names;
}

std::vector<const StageType*> chosen_stages(const Settings& settings) {
  std::vector<std::string> wanted = settings.list(kStages);
  std::vector<std::string> known;
  std::vector<const StageType*> chosen;
  for (const StageType& type : stage_types()) {
    known.emplace_back(type.name);
    if (std::erase_if(wanted, [&](const auto& name) { return lower_case(name) == type.name; }) > 0) {
      chosen.push_back(&type);
    }
  }
  if (!wanted.empty() || chosen.empty()) {
    const auto problem =
        wanted.empty() ? "stages is empty" : fmt::format("there is no stage '{}'", printable(wanted[0]));
    throw settings.error(kStages, fmt::format("{}; choose from {}", problem, fmt::join(known, ", ")));
  }
  return chosen;
}

}  // namespace millwatch::sensors
