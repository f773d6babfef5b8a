#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "gpu/acoustic/kernels.hpp"
#include "gpu/core/buffers.hpp"
#include "gpu/core/card_meter.hpp"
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

  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }

 private:
  Stream stream_;
};

void use_card(int number) {
  check(cudaSetDevice(number), "open the card");
  // Streams may outnumber cores, so a thread that waits for the card must let the others run.
  check(cudaSetDeviceFlags(cudaDeviceScheduleYield), "set how threads wait");
}

/// All usable cards that CUDA_VISIBLE_DEVICES allows. CUDA keeps a current card for each thread, and each stream has
/// a thread, so the threads are dealt out among the cards in turn.
class GpuBackend final : public Backend {
 public:
  GpuBackend() {
    int count = 0;
    check(cudaGetDeviceCount(&count), "find a card");
    cudaDeviceProp card{};
    for (int number = 0; number < count; ++number) {
      check(cudaGetDeviceProperties(&card, number), "find a card");
      if (std::pair(card.major, card.minor) < std::pair(7, 5) || card.memoryPoolsSupported == 0) continue;
      names_ += (cards_.empty() ? "" : ", ") + std::string(card.name);
      cards_.push_back(number);
      meters_.emplace_back(number);
    }
    if (cards_.empty())
      throw DeviceError(std::string(card.name) + " lacks compute capability 7.5 or stream-ordered allocation");
    use_card(cards_[0]);
  }

  std::string kind() const override { return "gpu"; }
  std::string description() const override { return names_; }

  std::unique_ptr<Kernels> open() const override {
    thread_local const std::size_t turn = turns_++;
    use_card(cards_[turn % cards_.size()]);
    return std::make_unique<GpuKernels>();
  }

  std::vector<CardUse> cards() const override {
    std::vector<CardUse> uses(meters_.size());
    std::ranges::transform(meters_, uses.begin(), &CardMeter::read);
    return uses;
  }

 private:
  std::vector<int> cards_;
  std::vector<CardMeter> meters_;
  std::string names_;
  mutable std::atomic<std::size_t> turns_ = 0;
};

}  // namespace
}  // namespace gpu

Backend* millwatch_open_gpu() { return new gpu::GpuBackend; }

}  // namespace millwatch
