#pragma once

#include <cstddef>

#include "gpu/core/errors.hpp"

namespace millwatch::gpu {

/// A queue of device work that waits for no other, unless an Event tells it to.
class Stream {
 public:
  Stream() { check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream"); }
  ~Stream() {
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  cudaStream_t get() const { return stream_; }
  void wait() const { check(cudaStreamSynchronize(stream_), "finish its work"); }

  /// Enqueues a copy in any direction.
  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_), "copy");
  }

  /// Enqueues the setting of all their bytes.
  template <class T>
  void fill(T* values, std::size_t count, int byte = 0) const {
    if (count > 0) check(cudaMemsetAsync(values, byte, count * sizeof(T), stream_), "fill device memory");
  }

 private:
  cudaStream_t stream_ = nullptr;
};

/// A point in a stream's work. Until it is first recorded, it counts as reached. The destructor waits for it.
class Event {
 public:
  Event() { check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event"); }
  ~Event() {
    cudaEventSynchronize(event_);
    cudaEventDestroy(event_);
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record(const Stream& stream) { check(cudaEventRecord(event_, stream.get()), "record an event"); }
  void wait() const { check(cudaEventSynchronize(event_), "finish its work"); }

  /// Holds back what `later` is given from now on, until `earlier` has done all that it has been given so far.
  void order(const Stream& earlier, const Stream& later) {
    record(earlier);
    hold_back(later);
  }
  void hold_back(const Stream& later) const { check(cudaStreamWaitEvent(later.get(), event_), "join two streams"); }

 private:
  cudaEvent_t event_ = nullptr;
};

}  // namespace millwatch::gpu
