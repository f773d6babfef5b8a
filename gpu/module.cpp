#include <string>
#include <utility>

#include "gpu/acoustic/kernels.hpp"
#include "gpu/core/buffers.hpp"
#include "gpu/images/sizer.hpp"
#include "gpu/meters/window.hpp"
#include "gpu/sensors/kernels.hpp"
#include "pipeline/core/backend.hpp"

namespace millwatch {
namespace gpu {
namespace {

class GpuKernels final : public Kernels {
 public:
  std::shared_ptr<std::byte[]> host_memory(std::size_t bytes) override { return pinned_buffer<std::byte>(bytes); }

  std::unique_ptr<sensors::Birch> birch(const sensors::BirchShape& shape) override { return gpu_birch(stream_, shape); }
  std::unique_ptr<sensors::Projector> projector() override { return gpu_projector(stream_); }
  std::unique_ptr<sensors::SubsetScorer> subset_scorer() override { return gpu_subset_scorer(stream_); }
  std::unique_ptr<sensors::Som> som() override { return gpu_som(stream_); }
  std::unique_ptr<images::Sizer> sizer() override { return gpu_sizer(stream_); }
  std::unique_ptr<acoustic::Scanner> scanner() override { return gpu_scanner(stream_); }
  std::unique_ptr<acoustic::Examiner> examiner() override { return gpu_examiner(stream_); }
  std::unique_ptr<acoustic::Locator> locator() override { return gpu_locator(stream_); }
  std::unique_ptr<acoustic::Comparer> comparer() override { return gpu_comparer(stream_); }
  std::unique_ptr<meters::Window> meter_window(int hours) override { return gpu_window(stream_, hours); }

 private:
  Stream stream_;
};

/// The first card that CUDA_VISIBLE_DEVICES allows.
class GpuBackend final : public Backend {
 public:
  GpuBackend() {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, 0), "find a card");
    name_ = card.name;
    if (std::pair(card.major, card.minor) < std::pair(7, 5) || card.memoryPoolsSupported == 0) {
      throw DeviceError(name_ + " lacks compute capability 7.5 or stream-ordered allocation");
    }
    // Streams may outnumber cores, so a thread that waits for the card must let the others run.
    check(cudaSetDeviceFlags(cudaDeviceScheduleYield), "set how threads wait");
    check(cudaSetDevice(0), "open the card");
  }

  std::string kind() const override { return "gpu"; }
  std::string description() const override { return name_; }
  std::unique_ptr<Kernels> open() const override { return std::make_unique<GpuKernels>(); }

 private:
  std::string name_;
};

}  // namespace
}  // namespace gpu

Backend* millwatch_open_gpu() { return new gpu::GpuBackend; }

}  // namespace millwatch
