#include <algorithm>

#include "pipeline/meters/kernels/cpu_peers.hpp"
#include "pipeline/meters/kernels/simd.hpp"

namespace millwatch::meters {
namespace {

class CpuWindow final : public Window {
 public:
  explicit CpuWindow(int hours) : hours_(hours), stride_(stride_for(hours)) {}

  void grow(int rows) override {
    while (std::ssize(rows_) < rows) rows_.emplace_back(stride_, NAN);
  }

  void write(std::span<const int> rows, int slot, std::span<const float> values) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto hours = values.subspan(i * (values.size() / rows.size()), values.size() / rows.size());
      const std::size_t to_end = std::min<std::size_t>(hours.size(), hours_ - slot);
      std::ranges::copy(hours.first(to_end), rows_[rows[i]].begin() + slot);
      std::ranges::copy(hours.subspan(to_end), rows_[rows[i]].begin());
    }
  }

  std::span<const Histogram> histograms(Rows rows) override {
    histograms_.resize(rows.count);
    for (int i = 0; i < rows.count; ++i) {
      const float* next = rows_[rows.first + std::min(i + 1, rows.count - 1)].data();
      histograms_[i] = loops_.histogram(rows_[rows.first + i].data(), stride_, next);
    }
    return histograms_;
  }

  std::span<const ParxFit> parx(Rows rows, const ParxPlan& plan) override {
    fits_.resize(static_cast<std::size_t>(rows.count) * kDayHours);
    std::vector<float> padded(hours_ + 2 * kParxPadding, NAN);
    for (int i = 0; i < rows.count; ++i) {
      const float* row = rows_[rows.first + i].data();
      const int lags = std::min(kLags, hours_);
      std::copy_n(row + hours_ - lags, lags, &padded[kParxPadding - lags]);
      std::copy_n(row, hours_, &padded[kParxPadding]);
      loops_.parx(&padded[kParxPadding], plan, &fits_[static_cast<std::size_t>(i) * kDayHours]);
    }
    return fits_;
  }

  std::span<const Thermal> thermal(Rows rows, const ThermalPlan& plan) override {
    thermals_.assign(rows.count, {});
    for (int i = 0; i < rows.count; ++i) loops_.thermal(rows_[rows.first + i].data(), hours_, plan, thermals_[i]);
    return thermals_;
  }

  std::span<const Peers> peers(int least_shared) override { return peers_ = cpu_peers(rows_, least_shared); }

  std::span<const float> cosines(int row, int least_shared) override {
    cosines_.resize(rows_.size());
    for (std::size_t other = 0; other < rows_.size(); ++other)
      cosines_[other] = loops_.pair(rows_[row].data(), rows_[other].data(), stride_).cosine(least_shared);
    cosines_[row] = kNoCosine;
    return cosines_;
  }

 private:
  Loops loops_ = best_loops();
  int hours_;
  int stride_;
  std::vector<std::vector<float>> rows_;
  std::vector<Histogram> histograms_;
  std::vector<ParxFit> fits_;
  std::vector<Thermal> thermals_;
  std::vector<Peers> peers_;
  std::vector<float> cosines_;
};

}  // namespace

std::unique_ptr<Window> cpu_window(int hours) { return std::make_unique<CpuWindow>(hours); }

}  // namespace millwatch::meters
