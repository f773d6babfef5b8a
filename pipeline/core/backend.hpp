#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace millwatch {

namespace acoustic {
class Comparer;
class Examiner;
class Locator;
class Scanner;
}  // namespace acoustic

namespace images {
class Sizer;
}

namespace meters {
class Window;
}

namespace sensors {
class Birch;
struct BirchShape;
class Projector;
class Som;
class SubsetScorer;
}  // namespace sensors

/// Makes the kernel objects of one stream. On the GPU they share a CUDA stream that no other stream uses.
/// It and its kernels belong to one thread at a time, and it must outlive them.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Host memory that kernels read without a staging copy: pinned, on the GPU.
  virtual std::shared_ptr<std::byte[]> host_memory(std::size_t bytes) = 0;

  virtual std::unique_ptr<sensors::Birch> birch(const sensors::BirchShape& shape) = 0;
  virtual std::unique_ptr<sensors::Projector> projector() = 0;
  virtual std::unique_ptr<sensors::SubsetScorer> subset_scorer() = 0;
  virtual std::unique_ptr<sensors::Som> som() = 0;
  virtual std::unique_ptr<images::Sizer> sizer() = 0;
  virtual std::unique_ptr<acoustic::Scanner> scanner() = 0;
  virtual std::unique_ptr<acoustic::Examiner> examiner() = 0;
  virtual std::unique_ptr<acoustic::Locator> locator() = 0;
  virtual std::unique_ptr<acoustic::Comparer> comparer() = 0;
  virtual std::unique_ptr<meters::Window> meter_window(int hours) = 0;

  /// For a profiler, which shows these ranges on the calling thread. They nest.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}
};

/// What the driver says of a whole card, other programs' use included. Some cards lack some of it.
struct CardUse {
  std::string uuid;
  std::optional<double> memory_used_bytes;
  std::optional<double> memory_bytes;
  /// Of the last second or less, in which a kernel was running.
  std::optional<double> busy_share;
  /// Since the driver was loaded.
  std::optional<double> joules;
};

/// A processor. Safe to share between threads.
class Backend {
 public:
  virtual ~Backend() = default;

  /// "cpu" or "gpu".
  virtual std::string kind() const = 0;
  /// The card's model, or the SIMD instructions in use.
  virtual std::string description() const = 0;
  virtual std::unique_ptr<Kernels> open() const = 0;
  virtual std::vector<CardUse> cards() const { return {}; }
};

std::unique_ptr<Backend> cpu_backend();
/// The GPU, but for the work that is done on the CPU before a launch would be.
std::unique_ptr<Backend> mixed_backend(std::unique_ptr<Backend> gpu);

/// The one symbol of the GPU module. The caller owns the result. Throws DeviceError if there is no usable card.
extern "C" Backend* millwatch_open_gpu();

}  // namespace millwatch
