#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch::images {

/// A camera's frames in; each frame's particles, each window's distribution, and alarms out.
StreamKind stream_kind();

}  // namespace millwatch::images
