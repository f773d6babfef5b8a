#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "gpu/core/stream.hpp"

namespace millwatch::gpu {

/// Uninitialised device memory. It is taken and returned in the order of its stream, which stalls no other.
template <class T>
class DeviceBuffer {
 public:
  DeviceBuffer(const Stream& stream, std::size_t size) : stream_(stream), size_(size) {
    if (size > 0) check(cudaMallocAsync(&data_, size * sizeof(T), stream.get()), "allocate device memory");
  }
  ~DeviceBuffer() {
    if (data_ != nullptr) cudaFreeAsync(data_, stream_.get());
  }
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;

  T* data() const { return data_; }
  std::size_t size() const { return size_; }

  void zero() { stream_.fill(data_, size_); }

 private:
  const Stream& stream_;
  std::size_t size_;
  T* data_ = nullptr;
};

/// Device memory that only grows, so that a steady stream allocates none.
template <class T>
class Scratch {
 public:
  explicit Scratch(const Stream& stream) : stream_(stream) {}

  /// Its values are left from earlier work.
  T* take(std::size_t size) {
    if (!buffer_ || buffer_->size() < size) buffer_.emplace(stream_, size).zero();
    return buffer_->data();
  }

  /// The same, but it grows by half at least: for a size that varies, where each move makes a graph useless.
  T* take_amply(std::size_t size) {
    const std::size_t room = buffer_ ? buffer_->size() : 0;
    return take(size > room ? std::max(size, room + room / 2) : size);
  }

  /// Enqueues a copy of the values.
  T* upload(std::span<const T> values) {
    stream_.copy(values.data(), values.size(), take(values.size()));
    return buffer_->data();
  }

  T* zeros(std::size_t size) {
    stream_.fill(take(size), size);
    return buffer_->data();
  }

 private:
  const Stream& stream_;
  std::optional<DeviceBuffer<T>> buffer_;
};

struct FreePinned {
  void operator()(void* memory) const { cudaFreeHost(memory); }
};

/// Uninitialised host memory that the device can read and write.
template <class T>
using PinnedBuffer = std::unique_ptr<T[], FreePinned>;

template <class T>
PinnedBuffer<T> pinned_buffer(std::size_t size) {
  T* memory = nullptr;
  check(cudaMallocHost(&memory, size * sizeof(T)), "allocate pinned memory");
  return PinnedBuffer<T>(memory);
}

/// The same, which only grows. Take it only while no work that uses it is under way.
template <class T>
class PinnedScratch {
 public:
  std::span<T> take(std::size_t size) {
    if (size > size_) {
      buffer_.reset();
      size_ = 0;
      // Pinning is slow, so a size that creeps up must not ask for it each time.
      buffer_ = pinned_buffer<T>(size + size / 4);
      size_ = size + size / 4;
    }
    return {buffer_.get(), size};
  }

 private:
  PinnedBuffer<T> buffer_;
  std::size_t size_ = 0;
};

/// One value that a kernel hands to the host, without a copy and without draining the stream.
template <class T>
class Mailbox {
 public:
  T* address() const { return value_.get(); }
  /// Call after enqueuing the kernel that writes the value.
  void post(const Stream& stream) { written_.record(stream); }
  T receive() const {
    written_.wait();
    return value_[0];
  }

 private:
  PinnedBuffer<T> value_ = pinned_buffer<T>(1);
  Event written_;  // last, so that the value outlives its writer
};

}  // namespace millwatch::gpu
