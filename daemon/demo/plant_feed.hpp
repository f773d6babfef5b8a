#pragma once

#include <filesystem>

#include "daemon/demo/plant.hpp"
#include "millwatch/v1/ingest.pb.h"

namespace millwatch::demo {

struct DenseMessage {
  v1::Header header;
  std::vector<double> values;

  std::span<const std::byte> frame() const { return std::as_bytes(std::span(values)); }
};

/// Runs the plant for at least one row, until its next one would be at `end` or later.
DenseMessage run_until(Plant& plant, TimePoint end);

/// The same, into a CSV file as a historian would export it.
void export_until(Plant& plant, TimePoint end, const std::filesystem::path& file);

}  // namespace millwatch::demo
