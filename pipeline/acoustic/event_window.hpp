#pragma once

#include <deque>

#include "pipeline/acoustic/burst.hpp"
#include "pipeline/acoustic/kernels/comparer.hpp"

namespace millwatch::acoustic {

/// A located burst.
struct Member {
  std::uint64_t number = 0;
  TimePoint time;
  Point position;
  int first_channel = 0;
  /// The cluster that it was last in, or 0.
  std::uint64_t track = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(number, time, position, first_channel, track);
  }
};

/// Which of a cluster's bursts have like spectra.
struct Families {
  int channel = 0;
  /// Largest first.
  std::vector<std::uint32_t> sizes;
  /// Of each member: its family from 1, or 0 if it was not compared.
  std::vector<std::uint32_t> labels;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(channel, sizes, labels);
  }
};

/// "; 9 of 11 compared are alike", from the sizes of the families, or "" if there are none.
std::string likeness_clause(std::span<const std::uint32_t> sizes);

/// By the burst's number.
using Spectra = std::multimap<std::uint64_t, Spectrum>;

/// The latest located bursts, oldest first, with at most `max_events` spectra in all.
class EventWindow {
 public:
  /// The config must outlive it.
  EventWindow(const AcousticConfig& config, std::unique_ptr<Comparer> comparer)
      : config_(config), comparer_(std::move(comparer)) {}

  std::deque<Member>& members() { return members_; }
  const std::deque<Member>& members() const { return members_; }
  /// Takes its spectra.
  void add(Burst& burst);
  void drop_oldest();
  Radii radii() const { return config_.radii(rate_); }

  /// The neighbour filter, and then UPGMA. Each cluster is the rising indices of its members.
  std::vector<std::vector<int>> clusters();
  /// WPGMA, on the channel that is most often hit first.
  Families families(std::span<const int> cluster);
  Point centre(std::span<const int> cluster) const;

  /// They are saved apart from the rest, which can do without them.
  Spectra& spectra() { return spectra_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(members_, rate_);
  }

 private:
  const Spectrum* spectrum_of(const Member& member, int channel) const;

  const AcousticConfig& config_;
  std::unique_ptr<Comparer> comparer_;
  std::deque<Member> members_;
  /// The lowest since it was last empty.
  double rate_ = INFINITY;
  Spectra spectra_;
};

}  // namespace millwatch::acoustic
