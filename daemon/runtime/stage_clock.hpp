#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "pipeline/core/pipeline.hpp"

namespace millwatch {

/// Adds up the time in each stage, without that of the stages inside it, and shows them to a GPU's profiler.
class StageClock final : public StageObserver {
 public:
  /// Stages are named by string literals.
  using Seconds = std::map<std::string_view, double>;

  explicit StageClock(Kernels& kernels) : kernels_(kernels) {}

  void enter(std::string_view stage) override {
    kernels_.begin_range(stage.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
    charge();
    open_.push_back(stage);
  }
  void leave() override {
    charge();
    open_.pop_back();
    kernels_.end_range();
  }
  const Seconds& seconds() const { return seconds_; }

 private:
  void charge() {
    const auto now = std::chrono::steady_clock::now();
    if (!open_.empty()) seconds_[open_.back()] += to_seconds(now - since_);
    since_ = now;
  }

  Kernels& kernels_;
  std::vector<std::string_view> open_;
  std::chrono::steady_clock::time_point since_;
  Seconds seconds_;
};

}  // namespace millwatch
