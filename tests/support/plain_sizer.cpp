#include "tests/support/plain_sizer.hpp"

#include <map>

#include "pipeline/core/algebra.hpp"

namespace millwatch::test {
namespace {

using Values = std::vector<int>;

class PlainSizer {
 public:
  explicit PlainSizer(const Picture& picture)
      : width_(picture.raster.width), height_(picture.raster.height), size_(width_ * height_) {
    for (const std::byte value : picture.pixels) grey_.push_back(static_cast<int>(value));
  }

  images::Measurement measure(const images::Recipe& recipe) {
    const Matrix scores = score();
    if (out_.max_range <= recipe.blank_range) return out_;
    const bool classic = recipe.method == images::Method::kClassic;
    Values mask = fill(map([&](int p) { return scores(p, 0) > (classic ? recipe.threshold : 5); }));
    if (!classic) {
      if (std::ranges::count(mask, 0) == 0) return out_;
      mask = fill(stand_out(mask, recipe.polarity));
    }
    out_.mask_pixels = static_cast<int>(std::ranges::count(mask, 1));
    const Values regions = classic ? flood(mask, 1, true) : basins(mask);
    std::map<int, Values> members;
    for (int p = 0; p < size_; ++p) {
      if (mask[p] != 0) members[regions[p]].push_back(p);
    }
    for (const auto& [region, pixels] : members) {
      if (std::ssize(pixels) < recipe.min_area || std::ranges::any_of(pixels, [&](int p) { return at_border(p); }))
        continue;
      out_.particles.push_back({.first = pixels[0], .area = static_cast<int>(pixels.size())});
    }
    std::ranges::sort(out_.particles, {}, &images::Particle::first);
    return out_;
  }

 private:
  template <class Function>
  Values map(Function function) const {
    Values values(size_);
    for (int p = 0; p < size_; ++p) values[p] = function(p);
    return values;
  }

  /// Clamped, or else cut at the frame's edge.
  Values window(int p, int reach, bool clamped = true) const {
    Values pixels;
    for (int y = p / width_ - reach; y <= p / width_ + reach; ++y) {
      for (int x = p % width_ - reach; x <= p % width_ + reach; ++x) {
        if (clamped || (x >= 0 && x < width_ && y >= 0 && y < height_))
          pixels.push_back(std::clamp(y, 0, height_ - 1) * width_ + std::clamp(x, 0, width_ - 1));
      }
    }
    return pixels;
  }

  bool at_border(int p) const { return window(p, 1, false).size() < 9; }

  Matrix score() {
    Matrix features(size_, 3);
    for (int p = 0; p < size_; ++p) {
      std::map<int, int> counts;
      for (const int q : window(p, 1)) ++counts[grey_[q]];
      double sum = 0;
      double squares = 0;
      double entropy = 0;
      for (const auto& [value, count] : counts) {
        sum += count * value;
        squares += count * value * value;
        entropy -= count / 9.0 * std::log2(count / 9.0);
      }
      out_.max_range = std::max(out_.max_range, counts.rbegin()->first - counts.begin()->first);
      features.row(p) << counts.rbegin()->first - counts.begin()->first, std::sqrt((9 * squares - sum * sum) / 72),
          entropy;
    }
    Matrix z(size_, 27);
    for (int p = 0; p < size_; ++p) {
      for (int i = 0; const int q : window(p, 1)) z.block<1, 3>(p, 3 * i++) = features.row(q);
    }
    for (int i = 0; i < 27; ++i) {
      z.col(i).array() -= z.col(i).mean();
      const double sd = z.col(i).norm() / std::sqrt(std::max(size_ - 1, 1));
      z.col(i) *= sd < 1e-9 ? 0 : 1 / sd;
    }
    const Matrix correlations = transposed_product(z, z) / std::max(size_ - 1, 1);
    Matrix axis = Matrix::Ones(27, 1);
    for (int i = 0; i < 3000 && correlations.trace() > 0; ++i) {
      axis = product(correlations, axis);
      axis /= out_.lambda1 = axis.norm();
    }
    return product(z, axis.sum() < 0 ? Matrix(-axis) : axis);
  }

  /// The first pixel of each pixel's region.
  Values flood(const Values& mask, int value, bool across_corners) const {
    Values regions(size_, -1);
    for (int first = 0; first < size_; ++first) {
      for (Values pending{first}; !pending.empty();) {
        const int p = pending.back();
        pending.pop_back();
        if (mask[p] != value || regions[p] >= 0) continue;
        regions[p] = first;
        for (const int q : window(p, 1)) {
          if (across_corners || q % width_ == p % width_ || q / width_ == p / width_) pending.push_back(q);
        }
      }
    }
    return regions;
  }

  Values fill(const Values& mask) const {
    const Values gaps = flood(mask, 0, false);
    Values open(size_);
    for (int p = 0; p < size_; ++p) {
      if (mask[p] == 0 && at_border(p)) open[gaps[p]] = 1;
    }
    return map([&](int p) { return mask[p] != 0 || open[gaps[p]] == 0; });
  }

  Values stand_out(const Values& coarse, int polarity) {
    const Values smooth = map([&](int p) {
      int sum = 0;
      for (int i = 0; const int q : window(p, 1)) sum += grey_[q] * std::array{1, 2, 1, 2, 4, 2, 1, 2, 1}.at(i++);
      return sum;
    });
    const auto background = [&](int p, int reach) -> std::optional<int> {
      std::int64_t sum = 0;
      int count = 0;
      for (int y = std::max(p / width_ - reach, 0); y <= std::min(p / width_ + reach, height_ - 1); ++y) {
        for (int q = y * width_ + std::max(p % width_ - reach, 0);
             q <= y * width_ + std::min(p % width_ + reach, width_ - 1); ++q) {
          sum += coarse[q] == 0 ? smooth[q] : 0;
          count += 1 - coarse[q];
        }
      }
      return count > 0 ? std::optional<int>(sum / count) : std::nullopt;
    };
    const int overall = *background(0, size_);
    const Values contrast = map([&](int p) { return smooth[p] - background(p, 64).value_or(overall); });
    std::int64_t within = 0;
    Values outside;
    for (int p = 0; p < size_; ++p) {
      within += coarse[p] * contrast[p];
      if (coarse[p] == 0) outside.push_back(std::abs(contrast[p]));
    }
    std::ranges::sort(outside);
    const int sign = out_.polarity = polarity != 0 ? polarity : within >= 0 ? 1 : -1;
    return map([&](int p) {
      const int d = sign * contrast[p];
      return d > std::max(3 * outside[(outside.size() - 1) / 2], 32) &&
             std::ranges::all_of(window(p, 3), [&](int q) { return 20 * d > 9 * sign * contrast[q]; });
    });
  }

  Values basins(const Values& mask) const {
    Values shore;
    for (int p = 0; p < size_; ++p) {
      if (mask[p] == 0 && std::ranges::any_of(window(p, 1), [&](int q) { return mask[q] != 0; })) shore.push_back(p);
    }
    const Values depth = map([&](int p) {
      int least = mask[p] == 0 ? 0 : shore.empty() ? 1 : INT_MAX;
      for (std::size_t i = 0; least > 1 && i < shore.size(); ++i) {
        const int x = p % width_ - shore[i] % width_;
        const int y = p / width_ - shore[i] / width_;
        least = std::min(least, x * x + y * y);
      }
      return least;
    });
    const auto rank = [&](int p) { return std::pair(depth[p], -p); };
    Values peaks = map([&](int p) { return mask[p] != 0 ? std::ranges::max(window(p, 1), {}, rank) : p; });
    for (bool joined = true; joined;) {
      for (int& peak : peaks) {
        while (peaks[peak] != peak) peak = peaks[peak];
      }
      std::map<int, std::pair<int, int>> best;
      for (int p = 0; p < size_; ++p) {
        for (const int q : window(p, 1)) {
          if (mask[p] != 0 && rank(peaks[q]) > rank(peaks[p]))
            best[peaks[p]] = std::max(best[peaks[p]], {std::min(depth[p], depth[q]), -peaks[q]});
        }
      }
      joined = false;
      for (const auto& [peak, pass] : best) {
        if (4 * pass.first < 3 * depth[peak]) continue;
        peaks[peak] = -pass.second;
        joined = true;
      }
    }
    return peaks;
  }

  int width_;
  int height_;
  int size_;
  Values grey_;
  images::Measurement out_;
};

}  // namespace

images::Measurement measure_plainly(const Picture& picture, const images::Recipe& recipe) {
  return PlainSizer(picture).measure(recipe);
}

}  // namespace millwatch::test
