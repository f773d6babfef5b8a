#include "pipeline/core/digest.hpp"

#include <algorithm>
#include <set>

#include "pipeline/core/series.hpp"

namespace millwatch {
namespace {

constexpr std::size_t kMostTrends = 512;
constexpr std::size_t kBucketsPerTier = 256;
constexpr std::size_t kMostSteps = 1000;
constexpr std::size_t kMostPlaces = 4000;
constexpr std::size_t kMostClusters = 200;
constexpr std::size_t kMostSpells = 4096;

template <class Item>
void keep(std::deque<Item>& last, Item item, std::size_t most) {
  if (last.size() == most) last.pop_front();
  last.push_back(std::move(item));
}

/// A trend comes with each hop or with each row, and only its points tell which.
Duration usual_step(const Thinned::Buckets& buckets) {
  std::vector<Duration> steps{Duration{}};
  for (std::size_t i = 1; i < buckets.size(); ++i) steps.push_back(buckets[i]->first - buckets[i - 1]->last);
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  return *middle;
}

}  // namespace

void Digest::hear(const v1::Event& event) {
  if (recall_ == Recall::kNone) return;
  if (event.has_trend()) {
    hear_trend(time_of(event.time()), event.trend());
  } else if (event.burst().located()) {
    keep(places_, {time_of(event.time()), event.burst().x(), event.burst().y()}, kMostPlaces);
  } else if (event.has_cluster()) {
    std::erase_if(clusters_, [&](const v1::Cluster& old) { return old.id() == event.cluster().id(); });
    keep(clusters_, event.cluster(), kMostClusters);
    clusters_.back().clear_members();
    clusters_.back().clear_member_families();
  } else if (const auto kind = event.alarm().kind();
             kind == v1::Alarm::FAULT || kind == v1::Alarm::GRADUAL_DRIFT || kind == v1::Alarm::ABRUPT_CHANGE) {
    hear_blame(time_of(event.time()), event.alarm());
  } else if (event.has_distribution()) {
    distribution_ = event.distribution();
  } else if (event.has_path()) {
    for (const v1::MapPath::Step& step : event.path().steps()) keep(path_, step, kMostSteps);
  } else if (event.has_baseline()) {
    model_since_ = time_of(event.time());
    path_.clear();  // it was over another map
  }
}

void Digest::hear_trend(TimePoint time, const v1::Trend& trend) {
  if (trend.itemised()) return;
  const std::pair key(trend.name(), trend.subject());
  if (trends_.size() == kMostTrends && !trends_.contains(key)) return;
  Trend& kept = trends_[key];
  kept.unit = trend.unit();
  kept.points.add(time, std::array{trend.value(), trend.has_limit() ? trend.limit() : NAN}, kBucketsPerTier);
}

void Digest::hear_blame(TimePoint time, const v1::Alarm& alarm) {
  std::set<std::string> named;
  for (const v1::Cause& cause : alarm.causes()) {
    if (alarm.active()) named.insert(cause.name());
  }
  for (Spell& spell : spells_) {
    if (spell.end == kLatestTime && spell.alarm == alarm.id() && named.erase(spell.tag) == 0) spell.end = time;
  }
  for (const std::string& tag : named)
    spells_.push_back({alarm.id(), tag, alarm.has_began() ? time_of(alarm.began()) : time});
  while (spells_.size() > kMostSpells) {
    const auto ended = std::ranges::find_if(spells_, [](const Spell& spell) { return spell.end != kLatestTime; });
    spells_.erase(ended != spells_.end() ? ended : spells_.begin());
  }
}

void Digest::describe_spells(const Period& period, v1::View& view) const {
  for (const Spell& spell : spells_) {
    if (spell.start > period.end || spell.end < period.start) continue;
    v1::Spell& out = *view.add_in_alarm();
    out.set_tag(spell.tag);
    set_time(*out.mutable_start(), spell.start);
    if (spell.end != kLatestTime) set_time(*out.mutable_end(), spell.end);
  }
}

void Digest::describe(const Period& period, const std::optional<std::vector<std::string>>& trends,
                      v1::View& view) const {
  for (const auto& [key, trend] : trends_) {
    if (trends && std::ranges::count(*trends, key.first) == 0) continue;
    const Thinned::Buckets buckets = trend.points.within(period);
    if (buckets.empty()) continue;
    v1::Series& series = *view.add_trends();
    series.set_name(key.first);
    series.set_subject(key.second);
    series.set_unit(trend.unit);
    const Plotted plotted(buckets, usual_step(buckets));
    plotted.describe(0, series);
    plotted.means(1, *series.mutable_limit());
  }
  if (model_since_) set_time(*view.mutable_model_since(), *model_since_);
  if (distribution_) *view.mutable_distribution() = *distribution_;
  const auto within = [&](TimePoint time) { return time >= period.start && time <= period.end; };
  for (const v1::MapPath::Step& step : path_) {
    if (within(time_of(step.time()))) *view.mutable_path()->add_steps() = step;
  }
  for (const auto& [time, x, y] : places_) {
    if (!within(time)) continue;
    view.mutable_bursts()->add_times(plot_time(time));
    view.mutable_bursts()->add_x(x);
    view.mutable_bursts()->add_y(y);
  }
  for (const v1::Cluster& cluster : clusters_) {
    if (time_of(cluster.last()) >= period.start && time_of(cluster.first()) <= period.end)
      *view.add_clusters() = cluster;
  }
}

}  // namespace millwatch
