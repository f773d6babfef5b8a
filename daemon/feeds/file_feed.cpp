#include "daemon/feeds/file_feed.hpp"

#include "daemon/feeds/image_files.hpp"
#include "daemon/feeds/meter_files.hpp"
#include "daemon/feeds/recording_files.hpp"
#include "daemon/feeds/sensor_files.hpp"

namespace millwatch {

std::unique_ptr<FileFeed> open_files(const StreamConfig& stream, const std::vector<std::filesystem::path>& files) {
  if (stream.is_camera()) return std::make_unique<ImageFiles>(files, stream.settings);
  if (stream.is_acoustic()) return std::make_unique<RecordingFiles>(files, stream.settings);
  if (stream.is_meters()) return std::make_unique<MeterFiles>(files, stream.settings);
  return std::make_unique<SensorFiles>(files, stream.settings);
}

}  // namespace millwatch
