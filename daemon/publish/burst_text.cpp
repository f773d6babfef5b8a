#include "daemon/publish/burst_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/acoustic/event_window.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {

std::string hit_text(const v1::Hit& hit) {
  return fmt::format("hit on channel {}: {:.1f} dB, {:.1f} us, {}", hit.channel(), hit.amplitude_db(),
                     1e6 * hit.duration_seconds(), count_of(hit.counts(), "count"));
}

std::string burst_text(const v1::Burst& burst) {
  std::string text =
      fmt::format("event {}{}: ", burst.number(), burst.name().empty() ? "" : " in " + printable(burst.name()));
  if (burst.has_amplitude_db()) text += fmt::format("{:.0f} dB, ", burst.amplitude_db());
  if (burst.located()) {
    text += fmt::format("at x = {:.3f} m, y = {:.3f} m", burst.x(), burst.y());
  } else if (burst.passed() || std::ranges::count(burst.flags(), v1::Burst::FEW_CHANNELS) > 0) {
    text += "not located";
  } else {
    text += fmt::format("noise (ratio {:.2f})", burst.ratio());
  }
  return burst.flags().empty() ? text : fmt::format("{} ({})", text, fmt::join(flag_names(burst), ", "));
}

std::string cluster_text(const v1::Cluster& cluster) {
  std::string text =
      fmt::format("{} at x = {:.3f} m, y = {:.3f} m: {}, scattered by {:.1f} mm", cluster.id(), cluster.x(),
                  cluster.y(), count_of(cluster.recent() + cluster.earlier(), "event"), 1000 * cluster.spread());
  text += acoustic::likeness_clause(std::span(cluster.families().data(), cluster.families_size()));
  return cluster.distinct() ? text : text + "; it may be chance";
}

std::vector<std::string> flag_names(const v1::Burst& burst) {
  std::vector<std::string> names;
  for (const int flag : burst.flags()) names.push_back(v1::Burst::Flag_Name(flag));
  return names;
}

}  // namespace millwatch
