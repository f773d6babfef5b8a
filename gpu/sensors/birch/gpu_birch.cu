#include <algorithm>
#include <memory>

#include "gpu/core/inbox.hpp"
#include "gpu/sensors/birch/gpu_steps.cuh"
#include "gpu/sensors/kernels.hpp"
#include "pipeline/sensors/birch/checks.hpp"

namespace millwatch::gpu {
namespace birch {
namespace {

using sensors::BirchShape;
using sensors::BirchState;

/// Long enough to hide the launches. A small pool gains nothing from the longest, and would only pay their memory.
int longest_batch(const BirchShape& shape) {
  return std::min(std::clamp((1 << 23) / shape.tags, 8192, 262144), 256 * shape.budget);
}

Capacity capacity_for(const BirchShape& shape) {
  const int longest = longest_batch(shape);
  if (shape.max_rows == 0) return {shape.tags, shape.budget, longest};
  const auto at_most_all_rows = [&](int rows) {
    return static_cast<int>(std::min<std::int64_t>(rows, shape.max_rows));
  };
  // A later batch is at most half as long as all before it, and so a third of the whole.
  const int first = batch_rows(0, shape.budget, longest);
  const int later = batch_rows(shape.max_rows - shape.max_rows / 3, shape.budget, longest);
  return {shape.tags, at_most_all_rows(shape.budget), at_most_all_rows(std::max(first, later))};
}

/// All that is sized by the shape.
struct Workspace {
  Workspace(const Stream& stream, const Capacity& capacity)
      : inbox(stream, sizeof(float) * capacity.batch_rows * capacity.tags), steps(stream, capacity) {}

  Inbox inbox;
  GpuSteps steps;
};

class GpuBirch final : public sensors::Birch {
 public:
  GpuBirch(const Stream& stream, const BirchShape& shape)
      : stream_(stream), shape_(checked(shape)), work_(std::make_unique<Workspace>(stream, capacity_for(shape))) {}

  void add(std::span<const float> rows) override {
    const std::int64_t total = rows_sealed() + rows_waiting() + whole_rows(rows, shape_.tags);
    if (!has_room_for(total)) {
      const BirchState state = save();
      grow(total);
      restore(state);
    }
    receive(rows);
  }

  void finish() override {
    place_sealed();
    if (rows_waiting() > 0) seal();
    place_sealed();
    stream_.wait();
  }

  void read(sensors::MicroClusters& out) override {
    place_sealed();
    work_->steps.pool().download(tally_.nodes, out);
  }

  void reset() override {
    work_->inbox.discard();
    sealed_ = {};
    tally_ = {};
  }

  BirchState save() override {
    BirchState state;
    read(state.nodes);
    state.threshold = tally_.threshold;
    state.waiting.resize(rows_waiting() * shape_.tags);
    work_->inbox.peek(std::as_writable_bytes(std::span(state.waiting)));
    return state;
  }

  void restore(const BirchState& state) override {
    check_fits(state, shape_);
    reset();
    tally_ = tally_of(state);
    const std::int64_t total = tally_.rows + state.waiting.size() / shape_.tags;
    if (!has_room_for(total)) grow(total);
    work_->steps.pool().upload(state.nodes);
    receive(state.waiting);
  }

 private:
  std::int64_t rows_sealed() const { return tally_.rows + sealed_.size; }
  int rows_waiting() const { return static_cast<int>(work_->inbox.size() / sizeof(float) / shape_.tags); }
  bool has_room_for(std::int64_t rows) const { return shape_.max_rows == 0 || rows <= shape_.max_rows; }

  /// Loses the contents.
  void grow(std::int64_t rows) {
    shape_.max_rows = 2 * rows;
    work_.reset();
    work_ = std::make_unique<Workspace>(stream_, capacity_for(shape_));
  }

  /// A full batch is placed only once the next is on its way, so that the copy and the kernels overlap.
  void receive(std::span<const float> rows) {
    while (!rows.empty()) {
      const int batch = batch_rows(rows_sealed(), shape_.budget, longest_batch(shape_));
      const auto part = rows.first(std::min<std::size_t>(rows.size(), (batch - rows_waiting()) * shape_.tags));
      rows = rows.subspan(part.size());
      work_->inbox.append(std::as_bytes(part));
      place_sealed();
      if (rows_waiting() == batch) seal();
    }
    work_->inbox.release_sources();
  }

  void seal() {
    const int rows = rows_waiting();
    sealed_ = {reinterpret_cast<const float*>(work_->inbox.seal()), shape_.tags, rows};
  }

  void place_sealed() {
    if (sealed_.size == 0) return;
    work_->steps.begin_batch(tally_, sealed_);
    place_batch(work_->steps, tally_, shape_.budget, sealed_.size);
    sealed_ = {};
  }

  const Stream& stream_;
  BirchShape shape_;
  std::unique_ptr<Workspace> work_;
  Tally tally_;
  Points sealed_;
};

}  // namespace
}  // namespace birch

std::unique_ptr<sensors::Birch> gpu_birch(const Stream& stream, const sensors::BirchShape& shape) {
  return std::make_unique<birch::GpuBirch>(stream, shape);
}

}  // namespace millwatch::gpu
