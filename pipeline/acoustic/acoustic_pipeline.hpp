#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// Waveforms in; bursts, their clusters and the alarms on them out. It learns no baseline.
StreamKind stream_kind();

}  // namespace millwatch::acoustic
