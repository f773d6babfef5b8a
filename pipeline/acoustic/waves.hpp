#pragma once

#include "pipeline/acoustic/acoustic_config.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

inline constexpr int kShortestRecord = 32;
inline constexpr int kLongestRecord = 1 << 21;
inline constexpr int kMostRecords = 1 << 16;
inline constexpr double kLowestRate = 1e3;
inline constexpr double kHighestRate = 1e8;
/// Larger floats would overflow in a spectrum.
inline constexpr float kLargestSample = 1e10;

/// The records or the block of a message that has been checked, without the excluded channels.
struct Waves {
  /// Throws Refused.
  static Waves from(const Message& message, const AcousticConfig& config);

  /// It only tells the time.
  bool is_heartbeat() const { return length == 0; }
  /// Record by record, and channel by channel.
  Traces traces() const { return {own.empty() ? borrowed : own.data(), format.type, count * format.width(), length}; }
  /// Borrows the samples from this one.
  Waves part(int first, int records) const;
  /// So that it can outlive its message.
  void copy_samples();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(format, length, count, times, names, last, own);
  }

  Format format;
  int length = 0;
  int count = 1;
  /// One for each record, or none.
  std::vector<TimePoint> times;
  std::vector<std::string> names;
  bool last = false;
  const std::byte* borrowed = nullptr;
  std::vector<std::byte> own;
};

}  // namespace millwatch::acoustic
