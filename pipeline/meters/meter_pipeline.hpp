#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch::meters {

/// A fleet of energy meters (docs/meters.md).
StreamKind stream_kind();

/// The most that one answer describes.
inline constexpr std::uint32_t kMostDescribed = 1000;

}  // namespace millwatch::meters
