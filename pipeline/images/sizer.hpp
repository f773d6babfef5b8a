#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace millwatch::images {

/// A "25 megapixel" sensor has 5120 x 5120.
inline constexpr int kMostPixels = 25 << 20;
/// So that a coordinate fits 16 bits, and four times a squared distance 32.
inline constexpr int kLongestSide = 16384;
inline constexpr int kMostFrames = 1024;
/// The grey from which a pixel counts as saturated, since compression blurs 255.
inline constexpr int kSaturatedLevel = 250;

/// How a frame lies in memory: row by row, with a pixel's channels side by side.
struct Raster {
  int width = 0;
  int height = 0;
  /// Grey, grey and alpha, RGB, or RGB and alpha.
  int channels = 1;
  /// 1, or 2 in little-endian order.
  int sample_bytes = 1;

  std::size_t bytes() const { return static_cast<std::size_t>(width) * height * channels * sample_bytes; }
  bool operator==(const Raster&) const = default;
};

struct Box {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  int area() const { return width * height; }
  bool operator==(const Box&) const = default;
};

/// Up to kMostFrames, with up to kMostPixels in all.
struct Frames {
  Raster raster;
  /// The part of each that is measured, as if it were the whole.
  Box region;
  /// At any alignment.
  std::span<const std::byte> pixels;

  int count() const { return static_cast<int>(pixels.size() / raster.bytes()); }
};

enum class Method { kRefined, kClassic };
/// Each includes those before it.
enum class Detail { kSizes, kShapes, kOutlines };

struct Recipe {
  Method method = Method::kRefined;
  Detail detail = Detail::kSizes;
  /// Those in use in a 16-bit sample.
  int bits = 16;
  /// The score above which kClassic sees an edge.
  float threshold = 6.969F;
  int blank_range = 0;
  /// For kRefined: 1 for bright particles, -1 for dark ones, or 0 to let each frame decide.
  int polarity = 0;
  int min_area = 200;
  int dark_level = 20;
};

/// Of a frame's grey values.
struct Exposure {
  unsigned long long sum = 0;
  /// The pixels above `dark_level`, below mid-grey, and from kSaturatedLevel up.
  unsigned lit = 0;
  unsigned shaded = 0;
  unsigned saturated = 0;
  /// The same for equal frames, on both back ends.
  unsigned fingerprint = 0;
};

/// In pixels, between pixel centres.
struct Shape {
  float max_feret = 0;
  float min_feret = 0;
  float max_chord = 0;
};

/// Coordinates are within the region.
struct Particle {
  /// The number of its first pixel, counted row by row.
  int first = 0;
  int area = 0;
  /// Its outermost columns and rows.
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
  unsigned long long sum_x = 0;
  unsigned long long sum_y = 0;
  /// From Detail::kShapes on.
  Shape shape;
};

struct Measurement {
  Exposure exposure;
  /// The largest difference of grey in a 3 x 3 window. Up to `blank_range`, the frame has no particles.
  int max_range = 0;
  double lambda1 = 0;
  /// 0 unless kRefined has looked for particles.
  int polarity = 0;
  /// In the filled mask, before small regions and those at the border are dropped.
  int mask_pixels = 0;
  /// By first pixel.
  std::vector<Particle> particles;
  /// With Detail::kOutlines, for each particle: the steps around it from its first pixel, as digits. See step_x().
  std::vector<std::string> outlines;
};

/// Finds the particles in frames, as docs/particles.md defines. A frame's result does not depend on the others.
/// It keeps the memory of its largest call, which is about 16 bytes a pixel.
class Sizer {
 public:
  virtual ~Sizer() = default;
  virtual std::vector<Measurement> measure(const Frames& frames, const Recipe& recipe) = 0;
  /// Calls with more would be little faster, and keep their first frames waiting.
  virtual int batch_pixels() const { return 1 << 20; }
};

std::unique_ptr<Sizer> cpu_sizer();

/// One frame in the 8-bit grey that is measured.
std::vector<std::byte> to_grey(const Raster& raster, std::span<const std::byte> pixels, int bits);

}  // namespace millwatch::images
