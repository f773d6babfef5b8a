#include "pipeline/core/readings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

namespace millwatch {
namespace {

/// Far above the tags of one stream, which may be picked from a wider table.
constexpr int kMostColumns = 65536;
/// Larger values are placeholders, and their squares would overflow.
constexpr double kLargestValue = 1e100;

void check_times(const google::protobuf::RepeatedField<std::int64_t>& times, std::size_t rows) {
  require(static_cast<std::size_t>(times.size()) == rows, Reason::kMalformed,
          "there are {} times for {} rows; send one for each", times.size(), rows);
  if (times.empty()) return;
  const auto [earliest, latest] = std::ranges::minmax(times);
  check_time(static_cast<double>(earliest));
  check_time(static_cast<double>(latest));
}

template <class Value>
void widen(const std::byte* bytes, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    Value value;
    std::memcpy(&value, bytes + i * sizeof value, sizeof value);
    out[i] = std::abs(value) <= kLargestValue ? value : std::numeric_limits<double>::quiet_NaN();
  }
}

}  // namespace

Readings::Readings(const Message& message) : header_(message.header), frame_(message.frame) {
  require(header_.has_dense() || header_.has_sparse(), Reason::kMalformed,
          "this is a stream of sensors or meters; send dense or sparse data");
  require(names().size() <= kMostColumns && header_.dense().columns() <= kMostColumns, Reason::kTooManyTags,
          "a message may name up to {} tags", kMostColumns);
  require(units().empty() || units().size() == names().size(), Reason::kMalformed,
          "there are {} units for {} tags; send one for each, or none", units().size(), names().size());
  dense() ? check_dense() : check_sparse();
}

void Readings::check_dense() {
  const v1::DenseRows& dense = header_.dense();
  rows_ = dense.rows();
  width_ = dense.columns();
  require(width_ > 0, Reason::kWrongWidth, "columns is 0; send at least one");
  require(names().empty() || static_cast<std::size_t>(names().size()) == width_, Reason::kWrongWidth,
          "there are {} tags for {} columns; send one for each, or none", names().size(), width_);
  check_frame(dense.type());
  if (!dense.times_ns().empty()) return check_times(dense.times_ns(), rows_);
  require(dense.step_ns() > 0 || rows_ == 0 || (rows_ == 1 && dense.start_ns() != 0), Reason::kMalformed,
          "the rows have no times; send times_ns, or start_ns and a positive step_ns");
  const auto start = static_cast<double>(dense.start_ns());
  check_time(start);
  if (rows_ > 1) check_time(start + static_cast<double>(dense.step_ns()) * static_cast<double>(rows_ - 1));
}

void Readings::check_sparse() {
  const v1::SparseSamples& sparse = header_.sparse();
  rows_ = sparse.tag_size();
  check_frame(sparse.type());
  check_times(sparse.times_ns(), rows_);
  require(sparse.quality().empty() || sparse.quality_size() == sparse.tag_size(), Reason::kMalformed,
          "there are {} qualities for {} samples; send one for each, or none", sparse.quality_size(), rows_);
  if (rows_ == 0) return;
  const std::uint32_t highest = std::ranges::max(sparse.tag());
  require(highest < static_cast<std::uint32_t>(names().size()), Reason::kMalformed,
          "a sample has tag {}, but tags lists {} names; count them from 0", highest, names().size());
}

void Readings::check_frame(v1::ValueType type) {
  require(type == v1::FLOAT32 || type == v1::FLOAT64, Reason::kMalformed, "type must be FLOAT32 or FLOAT64");
  wide_values_ = type == v1::FLOAT64;
  const std::size_t size = wide_values_ ? sizeof(double) : sizeof(float);
  require(frame_.size() == rows_ * width_ * size, dense() ? Reason::kWrongWidth : Reason::kMalformed,
          "the raw frame has {} bytes, but {} x {} values of {} bytes take {}", frame_.size(), rows_, width_, size,
          rows_ * width_ * size);
}

std::vector<std::uint32_t> Readings::order() const {
  std::vector<std::uint32_t> order(rows_);
  std::iota(order.begin(), order.end(), 0);
  const auto& times = header_.sparse().times_ns();
  if (!std::ranges::is_sorted(times)) std::ranges::stable_sort(order, {}, [&](int i) { return times[i]; });
  return order;
}

TimePoint Readings::time(std::size_t row) const {
  const auto& times = dense() ? header_.dense().times_ns() : header_.sparse().times_ns();
  if (!times.empty()) return from_ns(times[static_cast<int>(row)]);
  return from_ns(header_.dense().start_ns() + header_.dense().step_ns() * static_cast<std::int64_t>(row));
}

void Readings::copy_values(std::size_t row, std::span<double> out) const {
  if (wide_values_) {
    widen<double>(frame_.data() + row * width_ * sizeof(double), out);
  } else {
    widen<float>(frame_.data() + row * width_ * sizeof(float), out);
  }
  if (quality(row) != v1::SparseSamples::GOOD) out[0] = std::numeric_limits<double>::quiet_NaN();
}

}  // namespace millwatch
