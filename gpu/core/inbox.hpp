#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "gpu/core/buffers.hpp"

namespace millwatch::gpu {

/// Collects host data into batches on the device, filling one while kernels read the one before. The copies run on a
/// stream of their own, since work in one stream never overlaps.
class Inbox {
 public:
  /// `capacity` is the size in bytes of the largest batch.
  Inbox(const Stream& consumer, std::size_t capacity);

  /// The bytes in the open batch.
  std::size_t size() const { return sent_ + staged_; }

  /// Large pinned sources are read in place, and must not change until release_sources().
  void append(std::span<const std::byte> source);
  void release_sources();

  /// Closes the batch and opens an empty one. The consumer may read it in work enqueued before the next seal().
  const std::byte* seal();

  /// Copies the open batch back to the host.
  void peek(std::span<std::byte> out);
  void discard();

 private:
  std::byte* open_batch() const { return batches_[open_].data(); }
  std::byte* open_stage() const { return stages_.get() + stage_ * stage_size_; }
  void stage(std::span<const std::byte> source);
  void send(const std::byte* source, std::size_t bytes);
  void send_staged();

  const Stream& consumer_;
  std::array<DeviceBuffer<std::byte>, 2> batches_;
  int open_ = 0;
  std::size_t sent_ = 0;

  // Pageable and small sources go through two pinned stages: the host fills one while the other travels.
  std::size_t stage_size_;
  PinnedBuffer<std::byte> stages_;
  std::array<Event, 2> stage_sent_;
  int stage_ = 0;
  std::size_t staged_ = 0;

  bool reading_source_ = false;
  Event handover_;
  Stream copies_;  // last, so that it drains before the buffers go
};

}  // namespace millwatch::gpu
