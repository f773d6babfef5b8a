#include "daemon/files/row_sorter.hpp"

#include <algorithm>
#include <bit>

namespace millwatch::files {
namespace {

constexpr std::size_t kDoublesInChunk = 16'384;

}  // namespace

RowSorter::RowSorter(std::size_t width, std::size_t memory_bytes)
    : stride_(width + 1),
      most_rows_(std::max<std::size_t>(1, memory_bytes / (stride_ * sizeof(double) + sizeof(Key)))) {
  pending_.reserve(most_rows_ * stride_);
}

void RowSorter::add(TimePoint time, std::span<const double> values) {
  pending_.push_back(std::bit_cast<double>(to_ns(time)));
  pending_.insert(pending_.end(), values.begin(), values.end());
  if (pending_.size() == most_rows_ * stride_) spill();
}

void RowSorter::spill() {
  std::vector<Key> order(pending_.size() / stride_);
  for (std::size_t row = 0; row < order.size(); ++row) {
    order[row] = {std::bit_cast<std::int64_t>(pending_[row * stride_]), row};
  }
  std::ranges::stable_sort(order);  // the keys differ, but merging is the faster on rows that are partly in order

  const std::uint64_t begin = file_.size() / sizeof(double);
  std::vector<double> chunk;
  for (const Key& key : order) {
    const auto row = std::span(pending_).subspan(key.second * stride_, stride_);
    chunk.insert(chunk.end(), row.begin(), row.end());
    if (chunk.size() < kDoublesInChunk && &key != &order.back()) continue;
    file_.append(std::as_bytes(std::span(chunk)));
    chunk.clear();
  }
  runs_.push_back({.begin = begin, .end = begin + pending_.size()});
  pending_.clear();
}

void RowSorter::rewind() {
  if (!pending_.empty()) spill();
  pending_.shrink_to_fit();
  heads_ = {};
  taken_.reset();
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    runs_[run].unread = runs_[run].begin;
    runs_[run].head = runs_[run].loaded.size();
    offer_head(run);
  }
}

std::optional<RowSorter::Row> RowSorter::next() {
  if (const auto run = std::exchange(taken_, std::nullopt)) {
    runs_[*run].head += stride_;
    offer_head(*run);
  }
  if (heads_.empty()) return std::nullopt;
  const auto [ns, run] = heads_.top();
  heads_.pop();
  taken_ = run;
  return Row{from_ns(ns), std::span(runs_[run].loaded).subspan(runs_[run].head + 1, stride_ - 1)};
}

void RowSorter::offer_head(std::size_t index) {
  Run& run = runs_[index];
  if (run.head == run.loaded.size()) {
    if (run.unread == run.end) return;
    const std::size_t rows = std::max<std::size_t>(1, std::min(most_rows_ / runs_.size(), kDoublesInChunk / stride_));
    run.loaded.resize(std::min(rows * stride_, run.end - run.unread));
    file_.read_at(run.unread * sizeof(double), std::as_writable_bytes(std::span(run.loaded)));
    run.unread += run.loaded.size();
    run.head = 0;
  }
  heads_.emplace(std::bit_cast<std::int64_t>(run.loaded[run.head]), index);
}

}  // namespace millwatch::files
