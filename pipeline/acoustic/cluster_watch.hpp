#pragma once

#include "pipeline/acoustic/tracks.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// Publishes the clusters of located bursts, and raises GROWING_CLUSTER for each that grows.
class ClusterWatch {
 public:
  ClusterWatch(const AcousticConfig& config, Kernels& kernels, Results& results)
      : config_(config), results_(results), window_(config, kernels.comparer()), tracks_(config) {}

  /// Takes its spectra.
  void add(Burst& burst);
  /// It may come ahead of its time.
  void note_gap(const Period& gap);
  void judge(TimePoint time);
  Spectra& spectra() { return window_.spectra(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(window_, tracks_, changed_, pushed_out_, named_, outages_, judged_);
  }

 private:
  /// A track's events in the later and the earlier half of the window.
  struct Growth {
    std::uint64_t recent = 0;
    std::uint64_t earlier = 0;
    /// Of the recent ones.
    std::uint64_t pushed_out = 0;
  };

  /// The part of this time in which bursts would have been heard.
  Duration observed(TimePoint from, TimePoint to) const;
  Growth growth_of(const Track& track, std::span<const int> members, TimePoint time) const;
  const Track* alarmed_beside(const Track& track);
  void follow_alarm(Track& track, std::span<const int> members, const Growth& growth, TimePoint time);
  void tell(Track& track, std::span<const int> members, const Growth& growth, TimePoint time);
  void publish(Track& track, std::span<const int> members, const Growth& growth, TimePoint time);
  /// Gives it a name and its families. True if its members have changed.
  bool introduce(Track& track, std::span<const int> members);

  const AcousticConfig& config_;
  Results& results_;
  EventWindow window_;
  Tracks tracks_;
  /// Since the last hop.
  bool changed_ = false;
  std::uint64_t pushed_out_ = 0;
  std::uint64_t named_ = 0;
  /// Those that end in the later half of the window, or after it.
  std::vector<Period> outages_;
  TimePoint judged_ = kEarliestTime;
};

}  // namespace millwatch::acoustic
