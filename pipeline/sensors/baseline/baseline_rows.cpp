#include "pipeline/sensors/baseline/baseline_rows.hpp"

#include <cstring>
#include <utility>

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
  if (spool_ == 0) spool_ = spools_.open();
  spools_.append(spool_, {reinterpret_cast<const char*>(tail_.data()), tail_.size() * sizeof(double)});
  spooled_ += tail_.size();
  tail_.clear();
}

void BaselineRows::leave_out(std::int64_t slot) {
  if (rows_ + left_out_++ == 0) first_ = slot;
  last_ = slot;
}

void BaselineRows::replay(const RowSink& sink) const {
  std::vector<double> block;
  for (std::size_t i = 0; spool_ != 0 && i < spools_.blocks(spool_); ++i) {
    const std::string bytes = spools_.read(spool_, i);
    block.resize(bytes.size() / sizeof(double));
    std::memcpy(block.data(), bytes.data(), bytes.size());
    replay_block(block, sink);
  }
  replay_block(tail_, sink);
}

void BaselineRows::clear() {
  if (spool_ != 0) spools_.drop(std::exchange(spool_, 0));
  tail_ = std::vector<double>();
  spooled_ = 0;
  rows_ = 0;
  left_out_ = 0;
}

}  // namespace millwatch::sensors
