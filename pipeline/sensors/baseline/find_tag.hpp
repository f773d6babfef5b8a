#pragma once

#include <algorithm>
#include <optional>

#include "pipeline/sensors/baseline/scaling.hpp"

namespace millwatch::sensors {

/// Its place in one of a Scaling's lists.
inline std::optional<std::ptrdiff_t> find_tag(const std::vector<ScaledTag>& tags, const std::string& name) {
  const auto found = std::ranges::lower_bound(tags, name, {}, &Tag::name);
  if (found == tags.end() || found->name != name) return std::nullopt;
  return found - tags.begin();
}

}  // namespace millwatch::sensors
