#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "pipeline/core/pipeline.hpp"

namespace millwatch {

using Names = google::protobuf::RepeatedPtrField<std::string>;

/// A checked view of a dense or sparse message. A sparse sample is a row of one value.
class Readings {
 public:
  /// Throws Refused if the message's parts do not fit together.
  explicit Readings(const Message& message);

  bool dense() const { return header_.has_dense(); }
  std::size_t rows() const { return rows_; }
  /// Values per row.
  std::size_t width() const { return width_; }
  const Names& names() const { return dense() ? header_.dense().tags() : header_.sparse().tags(); }
  const Names& units() const { return dense() ? header_.dense().units() : header_.sparse().units(); }

  /// In which to take the rows: dense ones as they stand, and samples, which often come tag by tag, by time.
  std::vector<std::uint32_t> order() const;
  TimePoint time(std::size_t row) const;
  /// The index, in names(), of the row's first value.
  std::size_t first_column(std::size_t row) const { return dense() ? 0 : header_.sparse().tag(static_cast<int>(row)); }
  /// Bad, infinite and absurdly large values come out as NaN.
  void copy_values(std::size_t row, std::span<double> out) const;
  /// The same of up to kPartColumns columns of a dense row, where -1 gives NaN.
  void pick_values(std::size_t row, std::span<const int> columns, std::span<double> out) const;
  /// As it was sent, whatever its quality.
  double value(std::size_t row, std::size_t column) const {
    return wide_values_ ? load<double>(row * width_ + column) : load<float>(row * width_ + column);
  }
  v1::SparseSamples::Quality quality(std::size_t row) const {
    const v1::SparseSamples& sparse = header_.sparse();
    return sparse.quality().empty() ? v1::SparseSamples::GOOD : sparse.quality(static_cast<int>(row));
  }

 private:
  template <class Value>
  Value load(std::size_t index) const {
    Value value;
    std::memcpy(&value, frame_.data() + index * sizeof value, sizeof value);
    return value;
  }

  std::size_t row_bytes() const { return width_ * (wide_values_ ? sizeof(double) : sizeof(float)); }
  void check_dense();
  void check_sparse();
  void check_frame(v1::ValueType type);

  const v1::Header& header_;
  std::span<const std::byte> frame_;
  std::size_t rows_ = 0;
  std::size_t width_ = 1;
  bool wide_values_ = false;
};

/// Whether these, of which there must be one, follow each other. Tags mostly keep their order for long stretches, which
/// can then be copied as they lie.
bool is_unbroken(std::span<const int> columns);

}  // namespace millwatch
