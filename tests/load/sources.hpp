#pragma once

#include "tests/load/feed.hpp"

// The data is made beforehand, so that the senders leave the processors to the daemon. It must outlive its sources.
namespace millwatch::load {

/// Plant-like rows without names, which go through four states in every thousand.
class SensorRows {
 public:
  SensorRows(int tags, Duration interval);

  struct Shape {
    std::size_t rows_per_message = 1;
    v1::ValueType type = v1::FLOAT32;
    /// So many rows after the last, one more tag is far off for ten. Only for messages of one row.
    std::int64_t fault_every = 0;
  };
  /// Where one stream has got to. Its shape may change between messages.
  struct Cursor {
    Shape shape;
    std::int64_t row = 0;
    /// In a row, and how often that has come to ten.
    std::int64_t bad_rows = 0;
    std::int64_t faults = 0;
  };

  Source source(Cursor& cursor) const;
  std::span<const std::byte> memory(v1::ValueType type) const;

 private:
  std::size_t tags_;
  Duration interval_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

/// The demo's crystalliser at 640 x 480, with about 8 particles.
class CameraFrames {
 public:
  static constexpr std::size_t kBytes = 640 * 480;

  CameraFrames();
  /// With `dark_every`, ten of so many frames are black.
  Source source(int per_message, Duration interval, std::int64_t dark_every = 0) const;
  std::span<const std::byte> memory() const { return pixels_; }

 private:
  std::vector<std::byte> pixels_;
  std::vector<std::byte> black_;
};

/// Records of 8 x 8192 samples. Half pass the filter, and half of those come from a crack.
Source vessel_records(int per_message, Duration step);

/// An hour of each building in a message, from a day on.
Source campus_hours(int buildings, int first_day);

}  // namespace millwatch::load
