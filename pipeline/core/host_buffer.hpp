#pragma once

#include <bit>
#include <span>

#include "pipeline/core/backend.hpp"

namespace millwatch {

/// Memory that kernels read without a staging copy. It only grows, as pinning is slow.
template <class T>
class HostBuffer {
 public:
  explicit HostBuffer(Kernels& kernels) : kernels_(kernels) {}

  /// The values stay unless it has to grow.
  std::span<T> take(std::size_t size) {
    if (size > room_) {
      memory_ = kernels_.host_memory(std::bit_ceil(size) * sizeof(T));
      room_ = std::bit_ceil(size);
    }
    return {reinterpret_cast<T*>(memory_.get()), size};
  }

 private:
  Kernels& kernels_;
  std::shared_ptr<std::byte[]> memory_;
  std::size_t room_ = 0;
};

}  // namespace millwatch
