#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "pipeline/core/errors.hpp"

namespace millwatch {

/// Why a message or a row was dropped.
enum class Reason {
  kMalformed,
  kOversized,
  kWrongWidth,
  kUnknownStream,
  kUnknownTag,
  kTooManyTags,
  kQueueFull,
  kDuplicate,
  kStreamFailed,
  kLate,
  kFuture,
  kOutOfOrder,
  kForbidden,
  kExpired,
  kOtherWorker,
};

inline constexpr std::array<std::string_view, 15> kReasonNames{
    "malformed",     "oversized",    "wrong_width", "unknown_stream", "unknown_tag",
    "too_many_tags", "queue_full",   "duplicate",   "stream_failed",  "late",
    "future",        "out_of_order", "forbidden",   "expired",        "other_worker"};

constexpr std::string_view name(Reason reason) { return kReasonNames.at(static_cast<std::size_t>(reason)); }

/// The reasons for dropping single rows.
inline constexpr std::array kRowReasons{Reason::kLate, Reason::kFuture, Reason::kUnknownTag, Reason::kExpired};

/// For one of those: what happened, and what the user can do about it.
std::string dropped_rows_text(Reason reason, std::uint64_t rows);

/// A message that cannot be used. Nothing of it has been taken.
class Refused : public InputError {
 public:
  Refused(Reason reason, const std::string& message) : InputError(message), reason_(reason) {}
  Reason reason() const { return reason_; }

 private:
  Reason reason_;
};

template <class... Args>
void require(bool condition, Reason reason, fmt::format_string<Args...> problem, Args&&... args) {
  if (!condition) throw Refused(reason, fmt::format(problem, std::forward<Args>(args)...));
}

/// Refuses a time in a message unless it is in range.
void check_time(double ns);

/// received = processed + dropped + waiting. A sparse sample counts as a row, and so do a camera's frame, an acoustic
/// record, and each instant of an acoustic recording.
struct RowCounts {
  std::uint64_t received = 0;
  std::uint64_t processed = 0;
  std::array<std::uint64_t, kReasonNames.size()> dropped{};
  /// Values in processed rows whose tag the baseline did not have.
  std::uint64_t unknown_values = 0;

  void drop(Reason reason, std::uint64_t rows = 1) { dropped.at(static_cast<std::size_t>(reason)) += rows; }
  std::uint64_t dropped_for(Reason reason) const { return dropped.at(static_cast<std::size_t>(reason)); }
  /// Rows after a jump in time that later rows have yet to confirm.
  std::uint64_t waiting() const {
    std::uint64_t rest = received - processed;
    for (const std::uint64_t rows : dropped) rest -= rows;
    return rest;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(received, processed, dropped, unknown_values);
  }
};

}  // namespace millwatch
