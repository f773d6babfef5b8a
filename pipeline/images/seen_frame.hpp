#pragma once

#include "millwatch/v1/ingest.pb.h"
#include "millwatch/v1/particles.pb.h"
#include "pipeline/images/image_settings.hpp"

namespace millwatch::images {

/// What becomes of a particle.
enum class Fate {
  kPooled,
  /// It has been in its place for a few frames, and is pooled already.
  kLingering,
  /// It is fouling, or has run into some.
  kStuck
};

/// A frame without its pixels.
struct SeenFrame {
  std::string name;
  Box region;
  bool sixteen_bits = false;
  Measurement found;

  // Known once it has its place in the stream.
  TimePoint time;
  v1::Frame::Condition condition = v1::Frame::GOOD;
  std::vector<Fate> fates;

  bool usable() const { return condition == v1::Frame::GOOD || condition == v1::Frame::BLANK; }
  double brightness() const { return static_cast<double>(found.exposure.sum) / region.area(); }
  double saturated_share() const { return static_cast<double>(found.exposure.saturated) / region.area(); }
  v1::Frame describe(const ImageConfig& config) const;

  template <class Archive>
  void serialize(Archive& archive) {
    auto& [sum, lit, shaded, saturated, fingerprint] = found.exposure;
    archive(name, region, sixteen_bits, time, sum, lit, shaded, saturated, fingerprint, found.max_range, found.lambda1,
            found.polarity, found.particles, found.outlines);
  }
};

template <class Archive>
void serialize(Archive& archive, Box& box) {
  archive(box.x, box.y, box.width, box.height);
}

template <class Archive>
void serialize(Archive& archive, Particle& p) {
  archive(p.first, p.area, p.left, p.top, p.right, p.bottom, p.sum_x, p.sum_y, p.shape.max_feret, p.shape.min_feret,
          p.shape.max_chord);
}

/// Throws Refused unless a frame may have this size.
void check_size(std::uint64_t width, std::uint64_t height);
/// The layout of a message's frames. Throws Refused unless the message is sound.
Raster raster_of(const v1::Header& header, std::size_t frame_bytes);

}  // namespace millwatch::images
