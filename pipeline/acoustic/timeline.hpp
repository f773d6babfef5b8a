#pragma once

#include "pipeline/acoustic/b_value_watch.hpp"
#include "pipeline/acoustic/channel_watch.hpp"
#include "pipeline/acoustic/cluster_watch.hpp"
#include "pipeline/acoustic/fit_watch.hpp"
#include "pipeline/acoustic/rate_watch.hpp"

namespace millwatch::acoustic {

/// Locates and publishes bursts in the order of time, and has the watches judge them at the end of each hop. What comes
/// for a time that it has passed counts for the present. Notes may come ahead of their time, in any order.
class Timeline {
 public:
  /// The references must outlive it.
  Timeline(const AcousticConfig& config, const Services& services, Results& results);

  static std::vector<std::string> trend_names();

  /// One without channels stands for hits that make no event.
  void add(std::vector<Burst> bursts);
  /// With its noise in dB, or none if it is dead or missing.
  void note_channel(TimePoint time, int channel, std::optional<double> noise);
  void note_gap(const Period& gap);

  /// Nothing more will come for an earlier time.
  void advance(TimePoint time) { config_.records ? jump(time) : walk(time); }
  /// The same over a time without data, of whose hops only the last is judged.
  void jump(TimePoint time);
  /// Judges what has come, without waiting for the hop to end.
  void flush();
  void follow_settings();

  bool watches(const std::string& subject) const { return channels_.watches(subject); }
  std::optional<TimePoint> now() const { return now_; }
  /// Not among what is serialised.
  Spectra& spectra() { return clusters_.spectra(); }
  bool is_waiting() const { return unjudged_ || !hops_.empty() || !hits_.empty(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(now_, unjudged_, bursts_, hops_, hits_, outages_, rate_, b_value_, channels_, fits_, clusters_);
  }

 private:
  struct Hop {
    std::uint64_t events = 0;
    std::uint64_t passed = 0;
    std::uint64_t located = 0;
    std::uint64_t gaps = 0;
    ChannelNotes channels;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(events, passed, located, gaps, channels);
    }
  };

  TimePoint present(TimePoint time) const { return std::max(time, now_.value_or(time)); }
  TimePoint end_of_hop(TimePoint time) const { return millwatch::end_of_hop(time, config_.hop); }
  void walk(TimePoint time);
  void take(Burst& burst);
  void publish_hits_before(TimePoint time);
  /// Of the hops that end by `through`.
  void judge(TimePoint time, TimePoint through);

  const AcousticConfig& config_;
  StageObserver& observer_;
  EventLog& events_;
  std::unique_ptr<Locator> locator_;

  std::optional<TimePoint> now_;
  bool unjudged_ = false;
  std::uint64_t bursts_ = 0;
  /// By their ends.
  std::map<TimePoint, Hop> hops_;
  /// They start after their bursts, and wait for their turn.
  std::multimap<TimePoint, v1::Hit> hits_;
  Outages outages_{config_.window};
  RateWatch rate_;
  BValueWatch b_value_;
  ChannelWatch channels_;
  FitWatch fits_;
  ClusterWatch clusters_;
};

}  // namespace millwatch::acoustic
