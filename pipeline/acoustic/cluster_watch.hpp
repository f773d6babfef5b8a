#pragma once

#include "pipeline/acoustic/outages.hpp"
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
  void judge(TimePoint time, const Outages::Step& step);
  Spectra& spectra() { return window_.spectra(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(window_, tracks_, changed_, pushed_out_, named_);
  }

 private:
  /// A track's events in the later and the earlier half of the window.
  struct Growth {
    std::uint64_t recent = 0;
    std::uint64_t earlier = 0;
    /// Of the recent ones.
    std::uint64_t pushed_out = 0;
  };

  Growth growth_of(const Track& track, std::span<const int> members, TimePoint time) const;
  const Track* alarmed_beside(const Track& track);
  void follow_alarm(Track& track, std::span<const int> members, const Growth& growth, TimePoint time,
                    const Outages::Step& step);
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
};

}  // namespace millwatch::acoustic
