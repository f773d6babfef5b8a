#include "pipeline/core/readings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "pipeline/core/portable.hpp"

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
[[gnu::always_inline]] inline void widen_as(const std::byte* bytes, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    Value value;
    std::memcpy(&value, bytes + i * sizeof value, sizeof value);
    const double wide = value;
    out[i] = std::abs(wide) <= kLargestValue ? wide : std::numeric_limits<double>::quiet_NaN();
  }
}

MILLWATCH_WIDEST void widen(const std::byte* bytes, bool doubles, std::span<double> out) {
  doubles ? widen_as<double>(bytes, out) : widen_as<float>(bytes, out);
}

template <class Value>
void pick(const std::byte* row, std::size_t row_bytes, std::span<const int> columns, std::span<double> out) {
  // A processor foresees no reads that jump from row to row, so each asks for the same place some rows on.
  constexpr std::size_t kRowsAhead = 4;
  constexpr std::size_t kInLine = 64 / sizeof(Value);
  for (std::size_t j = 0; j < columns.size(); j += kInLine)
    __builtin_prefetch(row + kRowsAhead * row_bytes + std::max(columns[j], 0) * sizeof(Value), 0, 2);

  constexpr bool kDoubles = std::is_same_v<Value, double>;
  if (is_unbroken(columns)) return widen(row + columns[0] * sizeof(Value), kDoubles, out);
  alignas(64) std::array<Value, kPartColumns> picked;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    Value value = NAN;
    if (columns[j] >= 0) std::memcpy(&value, row + columns[j] * sizeof value, sizeof value);
    picked[j] = value;
  }
  widen(reinterpret_cast<const std::byte*>(picked.data()), kDoubles, out);
}

}  // namespace

MILLWATCH_WIDEST bool is_unbroken(std::span<const int> columns) {
  int breaks = 0;
  for (int j = 0; j < std::ssize(columns); ++j) breaks |= columns[j] ^ (columns[0] + j);
  return breaks == 0 && columns[0] >= 0;
}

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
  widen(frame_.data() + row * row_bytes(), wide_values_, out);
  if (quality(row) != v1::SparseSamples::GOOD) out[0] = std::numeric_limits<double>::quiet_NaN();
}

void Readings::pick_values(std::size_t row, std::span<const int> columns, std::span<double> out) const {
  if (columns.empty()) return;
  (wide_values_ ? pick<double> : pick<float>)(frame_.data() + row * row_bytes(), row_bytes(), columns, out);
}

}  // namespace millwatch
