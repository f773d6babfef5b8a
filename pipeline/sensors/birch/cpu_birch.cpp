#include <algorithm>

#include "pipeline/sensors/birch.hpp"
#include "pipeline/sensors/birch/checks.hpp"
#include "pipeline/sensors/birch/cpu_steps.hpp"
#include "pipeline/sensors/birch/scheme.hpp"

namespace millwatch::sensors {
namespace birch {
namespace {

/// Long enough to fill the search's tiles in every group, short enough to stay in the cache.
int longest_batch(int tags) { return std::clamp((1 << 20) / tags, 2048, 8192); }

class CpuBirch final : public Birch {
 public:
  explicit CpuBirch(const BirchShape& shape) : shape_(checked(shape)), steps_(shape) {
    waiting_.reserve(std::min<std::int64_t>(shape.max_rows, longest_batch(shape.tags)) * shape.tags);
  }

  void add(std::span<const float> rows) override {
    whole_rows(rows, shape_.tags);
    while (!rows.empty()) {
      const std::size_t batch = batch_rows(tally_.rows, shape_.budget, longest_batch(shape_.tags)) * shape_.tags;
      const auto part = rows.first(std::min(rows.size(), batch - waiting_.size()));
      rows = rows.subspan(part.size());
      if (part.size() == batch) {
        place(part);
      } else {
        waiting_.insert(waiting_.end(), part.begin(), part.end());
        if (waiting_.size() == batch) finish();
      }
    }
  }

  void finish() override {
    place(waiting_);
    waiting_.clear();
  }

  void read(MicroClusters& out) override { out = steps_.pool().nodes(); }

  void reset() override {
    steps_.pool().truncate(0);
    tally_ = {};
    waiting_.clear();
  }

  BirchState save() override {
    return {.nodes = steps_.pool().nodes(), .threshold = tally_.threshold, .waiting = waiting_};
  }

  void restore(const BirchState& state) override {
    check_fits(state, shape_);
    steps_.pool().assign(state.nodes);
    tally_ = tally_of(state);
    waiting_.clear();
    add(state.waiting);
  }

 private:
  void place(std::span<const float> rows) {
    steps_.begin_batch(rows);
    place_batch(steps_, tally_, shape_.budget, static_cast<int>(rows.size() / shape_.tags));
  }

  BirchShape shape_;
  CpuSteps steps_;
  Tally tally_;
  std::vector<float> waiting_;
};

}  // namespace
}  // namespace birch

std::unique_ptr<Birch> cpu_birch(const BirchShape& shape) { return std::make_unique<birch::CpuBirch>(shape); }

}  // namespace millwatch::sensors
