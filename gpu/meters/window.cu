#include "gpu/meters/steps.cuh"
#include "gpu/meters/window.hpp"

namespace millwatch::gpu {
namespace {

using namespace meters;

__global__ void scatter(const int* rows, const float* values, int count, int each, int slot, int hours, int stride,
                        float* window) {
  const int i = thread_index();
  if (i < count) window[static_cast<std::size_t>(rows[i / each]) * stride + (slot + i % each) % hours] = values[i];
}

/// What an analytic gives, on the device and then on the host.
template <class T>
class Output {
 public:
  explicit Output(const Stream& stream) : stream_(stream) {}

  template <class Work>
  std::span<const T> fill(std::size_t count, Work work) {
    if (count == 0) return {};
    T* results = device_.zeros(count);
    work(results);
    const std::span<T> copy = host_.take(count);
    stream_.copy(results, count, copy.data());
    stream_.wait();
    return copy;
  }

 private:
  const Stream& stream_;
  Scratch<T> device_{stream_};
  PinnedScratch<T> host_;
};

class GpuWindow final : public Window {
 public:
  GpuWindow(const Stream& stream, int hours) : stream_(stream), hours_(hours), stride_(stride_for(hours)) {}

  void grow(int rows) override {
    const std::size_t used = values_ ? values_->size() : 0;
    count_ = std::max(count_, rows);
    if (count_ * stride_ <= used) return;
    // With room to spare, since meters come one by one and each move needs both copies.
    auto larger = std::make_unique<DeviceBuffer<float>>(stream_, (count_ + count_ / 16) * stride_);
    if (values_) stream_.copy(values_->data(), used, larger->data());
    stream_.fill(larger->data() + used, larger->size() - used, 0xFF);  // a NaN
    values_ = std::move(larger);
  }

  void reserve(int rows) override { grow(rows); }

  void write(std::span<const int> rows, int slot, std::span<const float> values) override {
    if (values.empty()) return;
    const int count = static_cast<int>(values.size());
    launch(stream_, threads(count), scatter, new_rows_.upload(rows), new_values_.upload(values), count,
           count / static_cast<int>(rows.size()), slot, hours_, static_cast<int>(stride_), values_->data());
  }

  std::span<const Histogram> histograms(Rows rows) override {
    return histograms_.fill(rows.count, [&](Histogram* out) { make_histograms(stream_, view(rows), out); });
  }

  std::span<const ParxFit> parx(Rows rows, const ParxPlan& plan) override {
    const std::span<ParxFit> fits = fits_.take(rows.count * kDayHours);
    if (!fits.empty()) parx_.run(view(rows), plan, fits.data());
    stream_.wait();
    return fits;
  }

  std::span<const Thermal> thermal(Rows rows, const ThermalPlan& plan) override {
    const std::span<Thermal> thermals = thermals_.take(rows.count);
    if (!thermals.empty()) thermal_.run(view(rows), plan, thermals.data());
    stream_.wait();
    return thermals;
  }

  std::span<const Peers> peers(int least_shared) override {
    return peers_.fill(count_, [&](Peers* out) { search_.run(view({0, count_}), least_shared, out); });
  }

  std::span<const float> cosines(int row, int least_shared) override {
    return cosines_.fill(count_, [&](float* out) { find_cosines(stream_, view({0, count_}), row, least_shared, out); });
  }

 private:
  HourRows view(Rows rows) const {
    return {values_->data() + rows.first * stride_, rows.count, hours_, static_cast<int>(stride_)};
  }

  const Stream& stream_;
  int hours_;
  std::size_t stride_;
  int count_ = 0;
  std::unique_ptr<DeviceBuffer<float>> values_;
  Scratch<int> new_rows_{stream_};
  Scratch<float> new_values_{stream_};
  ParxStep parx_{stream_};
  ThermalStep thermal_{stream_};
  PeerStep search_{stream_};
  Output<Histogram> histograms_{stream_};
  PinnedScratch<ParxFit> fits_;
  PinnedScratch<Thermal> thermals_;
  Output<Peers> peers_{stream_};
  Output<float> cosines_{stream_};
};

}  // namespace

std::unique_ptr<Window> gpu_window(const Stream& stream, int hours) {
  return std::make_unique<GpuWindow>(stream, hours);
}

}  // namespace millwatch::gpu
