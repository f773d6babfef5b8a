#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "millwatch/v1/ingest.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// A `.tradb` file of Vallen's instruments, in the order of time. Its errors are InputErrors that do not name it.
class VallenFile {
 public:
  struct Record {
    /// Without a time.
    v1::Waveforms format;
    /// Of its first sample, since the acquisition began.
    Duration start{};
    std::vector<std::byte> samples;
  };

  /// By its first bytes.
  static bool is_one(const std::filesystem::path& file);

  explicit VallenFile(const std::filesystem::path& file);
  ~VallenFile();

  std::size_t records() const { return rows_.size(); }
  /// An error concerns this record alone.
  Record read(std::size_t index);

 private:
  struct Source;

  std::unique_ptr<Source> source_;
  double ticks_per_second_ = 0;
  std::vector<std::int64_t> rows_;
};

}  // namespace millwatch::files
