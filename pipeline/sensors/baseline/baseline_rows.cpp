#include "pipeline/sensors/baseline/baseline_rows.hpp"

namespace millwatch::sensors {
namespace {

constexpr std::size_t kBlock = std::size_t{1} << 16;

void replay_block(std::span<const double> block, const RowSink& sink) {
  while (!block.empty()) {
    const auto width = static_cast<std::size_t>(block[1]);
    sink(static_cast<std::int64_t>(block[0]), block.subspan(2, width));
    block = block.subspan(2 + width);
  }
}

}  // namespace

void BaselineRows::append(std::int64_t slot, std::span<const double> values) {
  if (rows_++ + left_out_ == 0) first_ = slot;
  last_ = slot;
  tail_.insert(tail_.end(), {static_cast<double>(slot), static_cast<double>(values.size())});
  tail_.insert(tail_.end(), values.begin(), values.end());
  if (tail_.size() < kBlock) return;
  spool_.append(std::as_bytes(std::span(tail_)));
  blocks_.push_back(tail_.size());
  spooled_ += tail_.size();
  tail_.clear();
}

void BaselineRows::leave_out(std::int64_t slot) {
  if (rows_ + left_out_++ == 0) first_ = slot;
  last_ = slot;
}

void BaselineRows::replay(const RowSink& sink) const {
  std::vector<double> block;
  std::uint64_t offset = 0;
  for (const std::uint64_t length : blocks_) {
    block.resize(length);
    spool_.read(offset * sizeof(double), std::as_writable_bytes(std::span(block)));
    replay_block(block, sink);
    offset += length;
  }
  replay_block(tail_, sink);
}

void BaselineRows::clear() {
  spool_.clear();
  blocks_.clear();
  tail_ = std::vector<double>();
  spooled_ = 0;
  rows_ = 0;
  left_out_ = 0;
}

}  // namespace millwatch::sensors
