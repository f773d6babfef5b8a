#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "pipeline/acoustic/kernels/traces.hpp"

namespace millwatch::acoustic {

/// The raw samples of a recording that are still needed, by their numbers in it.
class SampleBuffer {
 public:
  SampleBuffer() = default;
  SampleBuffer(SampleType type, int channels) : type_(type), channels_(channels) {}

  std::int64_t begin() const { return begin_; }
  std::int64_t end() const { return end_; }
  Traces view(std::int64_t from, std::int64_t to) const {
    return {bytes_.data() + (from - origin_) * bytes_of(type_), type_, channels_, static_cast<int>(to - from), stride_};
  }

  void append(const Traces& block) {
    const auto needed = static_cast<std::size_t>(end_ - begin_ + block.length);
    if (end_ - origin_ + block.length > static_cast<std::int64_t>(stride_)) make_room(std::max(stride_, 2 * needed));
    for (int channel = 0; channel < channels_; ++channel)
      std::memcpy(&bytes_[(channel * stride_ + end_ - origin_) * bytes_of(type_)], block.trace(channel),
                  block.length * bytes_of(type_));
    end_ += block.length;
  }
  void drop_before(std::int64_t sample) { begin_ = std::max(begin_, sample); }

  template <class Archive>
  void serialize(Archive& archive) {
    make_room(end_ - begin_);
    archive(type_, channels_, begin_, end_, origin_, stride_, bytes_);
  }

 private:
  /// Moves what is kept to the front of rows of this length.
  void make_room(std::size_t stride) {
    const Traces kept = view(begin_, end_);
    std::vector<std::byte> other(stride == stride_ ? 0 : channels_ * stride * bytes_of(type_));
    std::byte* to = stride == stride_ ? bytes_.data() : other.data();
    for (int channel = 0; channel < channels_ && kept.length > 0; ++channel)
      std::memmove(to + channel * stride * bytes_of(type_), kept.trace(channel), kept.length * bytes_of(type_));
    if (stride != stride_) bytes_ = std::move(other);
    stride_ = stride;
    origin_ = begin_;
  }

  SampleType type_ = SampleType::kInt16;
  int channels_ = 0;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  /// The sample at the start of each row.
  std::int64_t origin_ = 0;
  std::size_t stride_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace millwatch::acoustic
