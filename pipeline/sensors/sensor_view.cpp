#include "pipeline/sensors/sensor_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/text.hpp"

namespace millwatch::sensors {
namespace {

constexpr std::size_t kMostShown = 6;

/// With 2048 tags, the whole of it takes megabytes.
void trim_to(const std::vector<std::string>& names, v1::Baseline& baseline) {
  const auto keep = [&](auto& items, auto name_of) {
    const auto unwanted = [&](const auto& item) { return std::ranges::count(names, name_of(item)) == 0; };
    items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
  };
  keep(*baseline.mutable_tags(), [](const v1::LearnedTag& tag) { return tag.name(); });
  if (baseline.has_map())
    keep(*baseline.mutable_map()->mutable_planes(), [](const v1::OperatingMap::Plane& plane) { return plane.tag(); });
}

std::vector<std::string> sorted_names(const TagIndex& tags) {
  std::vector<std::string> names(tags.tags().size());
  std::ranges::transform(tags.tags(), names.begin(), &Tag::name);
  std::ranges::sort(names);
  return names;
}

}  // namespace

Drawing view_sensors(const v1::ViewRequest& request, const Period& period, const TagIndex& tags,
                     const InputHistory& history, const Monitor* monitor, v1::View& view) {
  const v1::Alarm& alarm = request.alarm().alarm();
  std::vector<std::string> names;
  if (request.has_tag()) {
    if (tags.column_of(request.tag()) < 0) {
      const std::vector<std::string> known = sorted_names(tags);
      throw InputError(
          fmt::format("there is no tag '{}'{}", printable(request.tag()),
                      known.empty() ? "" : "; the nearest is '" + nearest(printable(request.tag()), known) + "'"));
    }
    names.push_back(request.tag());
  } else if (!request.has_alarm()) {
    const std::vector<std::string> known = sorted_names(tags);
    view.mutable_tag_names()->Assign(known.begin(), known.end());
  } else if (alarm.kind() != v1::Alarm::LIMIT) {
    for (const v1::Cause& cause : alarm.causes()) {
      if (names.size() < kMostShown && std::ranges::count(names, cause.name()) == 0) names.push_back(cause.name());
    }
  }
  if (monitor != nullptr) {
    trim_to(names, *view.mutable_model()->mutable_baseline());
    if (!request.has_tag()) monitor->describe_states(period, view);
  }
  if (names.empty()) return {};
  return history.plots(names, period, monitor, alarm.kind() == v1::Alarm::FAULT ? "faults" : "drift");
}

}  // namespace millwatch::sensors
