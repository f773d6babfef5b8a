#pragma once

#include <array>

#include "daemon/files/text_file.hpp"

namespace millwatch::files {

struct PlaceOptions {
  /// As the settings of these names.
  std::string delimiter = "auto";
  std::string decimal = "auto";
  bool needs_y = true;
};

/// The channel of each sensor in a table, and its x, y and z in metres, in the order of the channels.
/// Throws InputError.
std::vector<std::array<double, 4>> read_sensor_places(TextFile& file, const PlaceOptions& options);

}  // namespace millwatch::files
