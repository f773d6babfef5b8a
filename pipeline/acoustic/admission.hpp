#pragma once

#include <functional>

#include "pipeline/acoustic/waves.hpp"

namespace millwatch::acoustic {

/// Gives each record or block a time, and keeps out those whose time cannot be right.
class Admission {
 public:
  using Sink = std::function<void(const Waves&)>;

  /// The references must outlive it.
  Admission(const AcousticConfig& config, RowCounts& counts, Sink sink)
      : config_(config), counts_(counts), sink_(std::move(sink)) {}

  void push(Waves waves, const Message& message);
  /// Takes the sender's word for what waits to be confirmed.
  void flush();

  /// Of the latest record's trigger, or the end of the latest block.
  std::optional<TimePoint> newest() const { return newest_; }
  std::uint64_t steps() const { return steps_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(newest_, steps_, ahead_);
  }

 private:
  std::uint64_t rows_of(const Waves& waves) const { return config_.records ? 1 : waves.length; }
  Duration slack_for(const Waves& waves) const;
  void count_in(const Waves& waves, TimePoint time);

  const AcousticConfig& config_;
  RowCounts& counts_;
  Sink sink_;
  std::optional<TimePoint> newest_;
  std::uint64_t steps_ = 0;
  /// What came after a jump in time, which the next has to confirm.
  std::optional<Waves> ahead_;
};

}  // namespace millwatch::acoustic
