#include <algorithm>
#include <deque>

#include "gpu/images/sizer.hpp"
#include "gpu/images/sizer/lane.cuh"

namespace millwatch::gpu {
namespace sizer {
namespace {

constexpr int kMostLanes = 4;
constexpr int kPixelsForALane = 1'000'000;

/// Shares a call's frames out among lanes. One's frames travel while another's are worked on, and one's small kernels
/// run beside another's large ones.
class GpuSizer final : public Sizer {
 public:
  explicit GpuSizer(const Stream& stream) { lanes_.emplace_back(stream); }

  std::vector<Measurement> measure(const Frames& frames, const Recipe& recipe) override {
    const int count = frames.count();
    const int lanes = std::min({count, kMostLanes, 1 + count * frames.region.area() / kPixelsForALane});
    while (std::ssize(lanes_) < lanes) lanes_.emplace_back(streams_.emplace_back());

    const auto start_of = [&](int lane) { return count * lane / lanes * frames.raster.bytes(); };
    for (int lane = 0; lane < lanes; ++lane) {
      const auto pixels = frames.pixels.first(start_of(lane + 1)).subspan(start_of(lane));
      lanes_[lane].start({frames.raster, frames.region, pixels}, recipe);
    }
    std::vector<Measurement> results;
    for (int lane = 0; lane < lanes; ++lane) lanes_[lane].finish(results);
    return results;
  }

  int batch_pixels() const override { return 10 << 20; }

 private:
  /// Of all lanes but the first.
  std::deque<Stream> streams_;
  std::deque<Lane> lanes_;
};

}  // namespace
}  // namespace sizer

std::unique_ptr<images::Sizer> gpu_sizer(const Stream& stream) { return std::make_unique<sizer::GpuSizer>(stream); }

}  // namespace millwatch::gpu
