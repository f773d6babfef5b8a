#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch::sensors {

/// The kind `sensors`: readings go on a grid; its first rows are the baseline, and the rest go to a Monitor.
StreamKind stream_kind();

}  // namespace millwatch::sensors
