#include "daemon/cli/burst_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "daemon/publish/burst_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::size_t kMostListed = 10;

std::uint64_t size_of(const v1::Cluster& cluster) { return cluster.recent() + cluster.earlier(); }

std::string_view meaning_of(int flag) {
  switch (flag) {
    case v1::Burst::FEW_PICKS:
      return "too few channels gave an arrival; lower threshold, or record more before the burst";
    case v1::Burst::MISFIT:
      return "the arrivals fit no position; if most are so, check speed, the sensor table and box, or try high_pass or "
             "pick=threshold";
    case v1::Burst::OUTSIDE:
      return "the source is at the edge of the box or beyond it";
    case v1::Burst::AMBIGUOUS:
      return "places far apart fit alike, as outside the sensors or beside a row of them";
    case v1::Burst::GAP:
      return "samples are missing, so there is no position";
    case v1::Burst::CLIPPED:
      return "a channel reached full scale, so amplitudes read low";
    case v1::Burst::DEAD_CHANNEL:
      return "a channel was flat, and left out";
    case v1::Burst::MISSING_CHANNEL:
      return "a channel of the sensor table was not there";
    case v1::Burst::PICK_DROPPED:
      return "an arrival that did not fit was left out";
    case v1::Burst::FEW_CHANNELS:
      return "too few channels heard a burst to pass the filter; if most are so, check the other sensors";
    default:
      return "no spare arrival confirms the position";
  }
}

}  // namespace

void BurstSummary::add(const v1::Event& event) {
  if (event.has_alarm()) alarms_.add(event);
  if (event.has_hit()) ++hits_;
  if (const v1::Trend& trend = event.trend(); trend.name() == "noise") {
    double& lowest = noises_.try_emplace(trend.subject(), INFINITY).first->second;
    lowest = std::min(lowest, trend.value());
  }
  if (event.trend().name() == "b_value") b_value_ = event.trend().value();
  if (event.trend().name() == "unclustered") unclustered_ += std::llround(event.trend().value());
  if (const v1::Cluster& cluster = event.cluster();
      event.has_cluster() && size_of(cluster) >= size_of(clusters_[cluster.id()])) {
    (clusters_[cluster.id()] = cluster).clear_members();
  }
  if (!event.has_burst()) return;
  const v1::Burst& burst = event.burst();
  ++events_;
  passed_ += burst.passed() ? 1 : 0;
  located_ += burst.located() ? 1 : 0;
  for (const int flag : burst.flags()) ++flags_[flag];
  for (const std::uint32_t channel : burst.dropped_channels()) dropped_[channel] += burst.located() ? 1 : 0;
  if (all_ || listed_.size() < kMostListed) listed_.push_back("  " + burst_text(burst));
}

std::vector<std::string> BurstSummary::lines() const {
  std::vector<std::string> lines{""};
  lines.insert(lines.end(), listed_.begin(), listed_.end());
  if (events_ > listed_.size())
    lines.push_back(fmt::format("  and {} more (--all shows each)", events_ - listed_.size()));
  if (events_ > 0) lines.emplace_back();
  add_counts(lines);
  if (located_ > 0) add_clusters(lines);
  lines.push_back(alarms_.count() == 0 ? "No alarms." : count_of(alarms_.count(), "alarm") + ":");
  std::ranges::move(alarms_.lines(false), std::back_inserter(lines));
  return lines;
}

void BurstSummary::add_counts(std::vector<std::string>& lines) const {
  lines.push_back(fmt::format("{} and {}, of which {} passed the filter{}.", count_of(hits_, "hit"),
                              count_of(events_, "event"), passed_,
                              has_sensors_ ? fmt::format(" and {} could be located", located_) : ""));
  for (const auto& [flag, events] : flags_)
    lines.push_back(fmt::format("  {} {}: {}.", events, v1::Burst::Flag_Name(flag), meaning_of(flag)));
  for (const auto& [channel, events] : dropped_) {
    if (events > 1 && 2 * events > located_)
      lines.push_back(
          fmt::format("Channel {} did not fit in {} events; check its cable and its place.", channel, events));
  }
  add_noise(lines);
  if (events_ == 0) {
    lines.emplace_back(
        "An event takes hits on three channels, or two on a line. Check threshold, and that the recording starts with "
        "noise.");
  }
  if (!has_sensors_) lines.emplace_back("To locate events, add --set sensors=TABLE.csv --set speed=METRES_PER_SECOND.");
  if (b_value_) lines.push_back(fmt::format("The last b-value is {:.2f}.", *b_value_));
  if (unclustered_ > 0)
    lines.push_back(fmt::format("max_events pushed {} out of the window early.", count_of(unclustered_, "event")));
}

void BurstSummary::add_noise(std::vector<std::string>& lines) const {
  if (noises_.empty()) return;
  const auto [low, high] = std::ranges::minmax_element(noises_, {}, [](const auto& each) { return each.second; });
  const std::string range =
      high->second - low->second < 3
          ? fmt::format("{:.0f} dB", high->second)
          : fmt::format("from {:.0f} dB ({}) to {:.0f} dB ({})", low->second, low->first, high->second, high->first);
  lines.push_back(
      fmt::format("The noise is {}{}.", range,
                  passed_ > 0 ? "" : "; if that is hum or vibration, it hides bursts until high_pass is set"));
}

void BurstSummary::add_clusters(std::vector<std::string>& lines) const {
  std::vector<const v1::Cluster*> order;
  order.reserve(clusters_.size());
  for (const auto& [id, cluster] : clusters_) order.push_back(&cluster);
  std::ranges::stable_sort(order, std::greater{},
                           [](const v1::Cluster* c) { return std::pair(c->distinct(), size_of(*c)); });
  lines.push_back(order.empty() ? "No clusters." : count_of(order.size(), "cluster") + ", each at its largest:");
  const std::size_t shown = all_ ? order.size() : std::min(order.size(), kMostListed);
  for (std::size_t i = 0; i < shown; ++i) lines.push_back("  " + cluster_text(*order[i]));
  if (shown < order.size()) lines.push_back(fmt::format("  and {} more (--all shows each)", order.size() - shown));
}

}  // namespace millwatch::cli
