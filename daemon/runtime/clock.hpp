#pragma once

#include <chrono>
#include <random>

#include "pipeline/core/time.hpp"

namespace millwatch {

inline TimePoint wall_time() { return std::chrono::system_clock::now(); }

/// From an arbitrary start. It never jumps.
inline Duration uptime() { return std::chrono::steady_clock::now().time_since_epoch(); }

/// The clock, as a stream takes it.
inline Tick tick_now() { return {wall_time(), uptime()}; }

/// Tells one run of a sender or the daemon from another. Never 0.
inline std::uint64_t new_run_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1)(random);
}

}  // namespace millwatch
