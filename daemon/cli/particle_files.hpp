// What `analyze images` writes for people to check. Frames are numbered from 1.
#pragma once

#include <filesystem>

#include "daemon/cli/csv_file.hpp"
#include "millwatch/v1/particles.pb.h"
#include "pipeline/images/image_settings.hpp"

namespace millwatch::cli {

/// A CSV file with a line for each particle.
class ParticleTable {
 public:
  /// Throws InputError if it cannot be made.
  explicit ParticleTable(const std::filesystem::path& file);

  void add(std::uint64_t number, const v1::Frame& frame);
  /// Throws unless all is written.
  void close() { out_.close(); }

 private:
  CsvFile out_;
};

/// A PNG file for each frame, in the grey that was measured, with its outlines.
class OutlineFolder {
 public:
  /// Throws InputError if it cannot be made.
  OutlineFolder(std::filesystem::path folder, const images::ImageConfig& config);

  void add(std::uint64_t number, const v1::Frame& frame, const images::Raster& raster,
           std::span<const std::byte> pixels) const;

 private:
  std::filesystem::path folder_;
  const images::ImageConfig& config_;
};

}  // namespace millwatch::cli
