#pragma once

#include <algorithm>
#include <future>
#include <span>

#include "daemon/feeds/file_feed.hpp"
#include "daemon/files/sensor_table.hpp"

namespace millwatch {

/// From the settings of file_schema(). `interval` is the spacing of rows that have no times.
files::TableOptions table_options(const Settings& settings, Duration interval = std::chrono::hours{1});

/// Exports, read as one table.
class SensorFiles final : public FileFeed {
 public:
  SensorFiles(const std::vector<std::filesystem::path>& files, const Settings& settings);

  const files::TableSurvey& survey() const { return table_.survey(); }

  void limit(std::size_t bytes, Duration span) override;
  /// It starts to read the message after it on another thread.
  bool next() override;
  const v1::Header& header() const override { return header_; }
  std::span<const std::byte> frame() const override { return std::as_bytes(std::span(batch_.values)); }

  Duration elapsed() const override { return batch_.times.back() - survey().first; }
  double share_read() const override {
    return to_seconds(elapsed()) / std::max(to_seconds(survey().last - survey().first), 1e-9);
  }
  std::uint64_t rows_read() const override { return rows_read_; }
  std::string sent_to(const std::string& stream) const override;
  std::vector<std::string> notes() const override;

 private:
  template <class Body>
  void describe(Body& body);

  files::SensorTable table_;
  std::size_t most_values_ = std::size_t{1} << 16;
  files::TableBatch batch_;
  v1::Header header_;
  std::uint64_t rows_read_ = 0;
  files::TableBatch ahead_;
  /// Last, so that its thread ends before what it uses.
  std::future<bool> reading_;
};

}  // namespace millwatch
