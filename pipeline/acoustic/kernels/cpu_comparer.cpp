#include <algorithm>
#include <numeric>

#include "pipeline/acoustic/kernels/comparer.hpp"
#include "pipeline/acoustic/kernels/simd.hpp"

namespace millwatch::acoustic {
namespace {

constexpr std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

class CpuComparer final : public Comparer {
 public:
  /// In the order of y, which never wraps, so that each point is held only against a band.
  std::vector<int> neighbours(std::span<const Point> points, Surface surface, double radius) override {
    std::vector<int> order(points.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int i) { return points[i].y; });
    std::vector<double> x;
    std::vector<double> y;
    for (const int i : order) {
      x.push_back(points[i].x);
      y.push_back(points[i].y);
    }
    std::vector<int> counts;
    counts.reserve(points.size());
    for (const Point& point : points) {
      const auto from = std::ranges::lower_bound(y, point.y - 1.001 * radius) - y.begin();
      const auto to = std::ranges::upper_bound(y, point.y + 1.001 * radius) - y.begin();
      counts.push_back(loops_.count_near(&x[from], &y[from], static_cast<int>(to - from), point, surface, radius) - 1);
    }
    return counts;
  }

  std::span<float> separations(std::span<const Point> points, Surface surface) override {
    const std::size_t count = points.size();
    std::vector<double> x(count);
    std::vector<double> y(count);
    std::ranges::transform(points, x.begin(), &Point::x);
    std::ranges::transform(points, y.begin(), &Point::y);
    const std::span<float> matrix = square(count);
    for (std::size_t i = 0; i < count; ++i)
      loops_.separations(x.data(), y.data(), static_cast<int>(count), points[i], surface, &matrix[i * count]);
    return matrix;
  }

  void load(std::span<const float* const> spectra, int bins) override {
    count_ = spectra.size();
    stride_ = round_up(bins, 16);
    spectra_.assign(round_up(count_, kTileRows) * stride_, 0);
    for (std::size_t i = 0; i < count_; ++i) std::copy_n(spectra[i], bins, &spectra_[i * stride_]);
  }

  std::span<float> dissimilarities(float weight) override {
    // So many slices stay in the second-level cache while all others pass by.
    constexpr std::size_t kBand = 64;
    const std::size_t padded = round_up(count_, kTileRows);
    std::vector<float> sums(padded * padded);
    for (std::size_t bin = 0; bin < stride_; bin += kSlice) {
      const int bins = static_cast<int>(std::min<std::size_t>(kSlice, stride_ - bin));
      for (std::size_t band = 0; band < padded; band += kBand) {
        for (std::size_t i = band; i < padded; i += kTileRows) {
          for (std::size_t j = band; j < std::min(band + kBand, i + kTileRows); j += kTileColumns) {
            loops_.compare(&spectra_[i * stride_ + bin], &spectra_[j * stride_ + bin], stride_, bins,
                           &sums[i * padded + j], padded);
          }
        }
      }
    }
    const std::span<float> matrix = square(count_);
    for (std::size_t i = 0; i < count_; ++i) {
      for (std::size_t j = 0; j <= i; ++j)
        matrix[i * count_ + j] = matrix[j * count_ + i] = weight * sums[i * padded + j];
    }
    return matrix;
  }

 private:
  std::span<float> square(std::size_t side) {
    if (side * side > room_) {
      matrix_.reset();  // first, so that there are never two
      matrix_ = std::make_unique_for_overwrite<float[]>(room_ = side * side);
    }
    return {matrix_.get(), side * side};
  }

  Loops loops_ = best_loops();
  std::unique_ptr<float[]> matrix_;
  std::size_t room_ = 0;
  /// Padded with zeros to whole vectors and tiles.
  std::vector<float> spectra_;
  std::size_t count_ = 0;
  std::size_t stride_ = 0;
};

}  // namespace

std::unique_ptr<Comparer> cpu_comparer() { return std::make_unique<CpuComparer>(); }

}  // namespace millwatch::acoustic
