#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace millwatch::images::sizer {

/// An image with a margin, so that filters need no case for its border. It keeps its memory from frame to frame.
template <class T>
class Plane {
 public:
  /// The values are left as they are.
  void resize(int width, int height, int margin = 0) {
    width_ = width;
    height_ = height;
    margin_ = margin;
    values_.resize(static_cast<std::size_t>(stride()) * (height + 2 * margin));
  }

  int width() const { return width_; }
  int height() const { return height_; }
  int stride() const { return width_ + 2 * margin_; }
  T* operator[](int y) { return values_.data() + (y + margin_) * stride() + margin_; }
  const T* operator[](int y) const { return values_.data() + (y + margin_) * stride() + margin_; }
  /// The nearest row of the image.
  const T* clamped(int y) const { return (*this)[std::clamp(y, 0, height_ - 1)]; }

  void fill(T value) { std::ranges::fill(values_, value); }

 private:
  int width_ = 0;
  int height_ = 0;
  int margin_ = 0;
  std::vector<T> values_;
};

/// Each of its rows repeats its end values in the margin.
using GreyPlane = Plane<std::uint8_t>;
/// 0 or 1.
using MaskPlane = Plane<std::uint8_t>;

/// Repeats a row's end values to both sides.
template <class T>
void extend(T* row, int width, int margin) {
  std::fill_n(row - margin, margin, row[0]);
  std::fill_n(row + width, margin, row[width - 1]);
}

}  // namespace millwatch::images::sizer
