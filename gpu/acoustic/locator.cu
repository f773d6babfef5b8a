#include "gpu/acoustic/kernels.hpp"
#include "gpu/core/buffers.hpp"
#include "gpu/core/launch.cuh"
#include "pipeline/acoustic/kernels/search.hpp"

namespace millwatch::gpu {
namespace {

using namespace acoustic;

struct Warp {
  template <class Rate>
  __device__ static Lowest lowest(int count, Rate rate) {
    Lowest best{INFINITY, INT_MAX};
    for (int item = threadIdx.x; item < count; item += kWarp) {
      if (const Lowest found = rate(item); found.beats(best)) best = found;
    }
    for (int step = kWarp / 2; step > 0; step /= 2) {
      const Lowest other{__shfl_xor_sync(~0U, best.value, step), __shfl_xor_sync(~0U, best.index, step)};
      if (other.beats(best)) best = other;
    }
    return best;
  }

  template <class Test, class Act>
  __device__ static void each_where(int count, Test test, Act act) {
    for (int first = 0; first < count; first += kWarp) {
      const int item = first + threadIdx.x;
      for (unsigned passed = __ballot_sync(~0U, item < count && test(item)); passed != 0; passed &= passed - 1)
        act(first + __ffs(passed) - 1);
    }
  }
};

/// A warp for each burst.
__global__ void find_positions(Search search, const Arrival* arrivals, const int* starts, Fix* fixes) {
  const int first = starts[blockIdx.x];
  const Fix fix = PositionSearch<Warp>(search, arrivals + first, starts[blockIdx.x + 1] - first).run();
  if (threadIdx.x == 0) fixes[blockIdx.x] = fix;
}

class GpuLocator final : public Locator {
 public:
  explicit GpuLocator(const Stream& stream) : stream_(stream) {}

  std::vector<Fix> locate(const Search& search, std::span<const Arrival> arrivals,
                          std::span<const int> starts) override {
    if (starts.size() < 2) return {};
    const auto fixes = fixes_.take(starts.size() - 1);
    launch(stream_, {dim3(fixes.size()), kWarp}, find_positions, search, arrivals_.upload(arrivals),
           starts_.upload(starts), fixes.data());
    stream_.wait();
    return {fixes.begin(), fixes.end()};
  }

 private:
  const Stream& stream_;
  Scratch<Arrival> arrivals_{stream_};
  Scratch<int> starts_{stream_};
  PinnedScratch<Fix> fixes_;
};

}  // namespace

std::unique_ptr<Locator> gpu_locator(const Stream& stream) { return std::make_unique<GpuLocator>(stream); }

}  // namespace millwatch::gpu
