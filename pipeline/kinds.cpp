#include <array>

#include "pipeline/acoustic/acoustic_pipeline.hpp"
#include "pipeline/core/pipeline.hpp"
#include "pipeline/images/image_pipeline.hpp"
#include "pipeline/meters/meter_pipeline.hpp"
#include "pipeline/sensors/sensor_pipeline.hpp"

namespace millwatch {

std::span<const StreamKind> stream_kinds() {
  static const std::array kinds{sensors::stream_kind(), images::stream_kind(), acoustic::stream_kind(),
                                meters::stream_kind()};
  return kinds;
}

}  // namespace millwatch
