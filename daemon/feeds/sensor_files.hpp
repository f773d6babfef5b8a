#pragma once

#include <algorithm>
#include <future>
#include <span>

#include "daemon/files/sensor_table.hpp"
#include "millwatch/v1/ingest.pb.h"
#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Exports as wire messages. `analyze`, `send` and `baseline_file` all read through this, and so agree.
class SensorFiles {
 public:
  SensorFiles(const std::vector<std::filesystem::path>& files, const Settings& settings);

  const files::TableSurvey& survey() const { return table_.survey(); }
  std::vector<std::string> notes() const;

  /// Moves on to the next message, and starts to read the one after it on another thread. False at the end.
  bool next(std::size_t most_values = std::size_t{1} << 16);
  const v1::Header& header() const { return header_; }
  std::span<const std::byte> frame() const { return std::as_bytes(std::span(batch_.values)); }
  /// Of the message's last row.
  TimePoint time() const { return batch_.times.back(); }
  std::uint64_t rows_read() const { return rows_read_; }
  /// From 0 to 1.
  double share_read() const {
    return to_seconds(time() - survey().first) / std::max(to_seconds(survey().last - survey().first), 1e-9);
  }

 private:
  template <class Body>
  void describe(Body& body);

  files::SensorTable table_;
  files::TableBatch batch_;
  v1::Header header_;
  std::uint64_t rows_read_ = 0;
  files::TableBatch ahead_;
  /// Last, so that its thread ends before what it uses.
  std::future<bool> reading_;
};

}  // namespace millwatch
