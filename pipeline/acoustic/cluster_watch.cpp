#include "pipeline/acoustic/cluster_watch.hpp"

#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

/// Members that are pushed out are counted in so many parts of the window.
constexpr int kTallies = 240;
/// Besides those with an alarm. Dense noise makes hundreds of small ones.
constexpr std::size_t kMostPublished = 64;
/// Below this, a cluster that has an alarm has sunk into the noise around it.
constexpr double kLeastEvidence = 3;

std::string name_of(const Track& track) { return fmt::format("cluster-{}", track.number); }
std::string key_of(const Track& track) { return fmt::format("cluster/{}", track.number); }

}  // namespace

void ClusterWatch::add(Burst& burst) {
  for (; window_.members().size() >= config_.max_events; window_.drop_oldest()) {
    const Member& oldest = window_.members().front();
    if (oldest.time <= burst.time - config_.window) continue;
    ++pushed_out_;
    if (oldest.track == 0 || !tracks_.all().at(oldest.track).distinct()) continue;
    ++tracks_.all().at(oldest.track).pushed_out[floor_to(oldest.time, config_.window / kTallies)];
  }
  window_.add(burst);
  changed_ = true;
}

void ClusterWatch::judge(TimePoint time, const Outages::Step& step) {
  const TimePoint start = time - config_.window;
  for (; !window_.members().empty() && window_.members().front().time <= start; changed_ = true) window_.drop_oldest();
  if (std::exchange(changed_, false)) tracks_.follow(window_);

  const Tracks::Members members = tracks_.members(window_);
  std::vector<std::pair<std::uint64_t, Growth>> order;
  for (auto& [id, track] : tracks_.all()) {
    track.pushed_out.erase(track.pushed_out.begin(), track.pushed_out.upper_bound(start));
    order.emplace_back(id, growth_of(track, members.at(id), time));
  }
  std::ranges::stable_sort(order, std::greater{}, [&](const auto& each) {
    return std::pair(tracks_.all().at(each.first).distinct(), each.second.recent + each.second.earlier);
  });

  std::size_t rank = 0;
  double distinct = 0;
  double largest = 0;
  for (const auto& [id, growth] : order) {
    Track& track = tracks_.all().at(id);
    const std::vector<int>& own = members.at(id);
    follow_alarm(track, own, growth, time, step);
    if (track.distinct() && !own.empty()) {
      ++distinct;
      largest = std::max(largest, static_cast<double>(growth.recent));
    }
    const bool notable = ++rank <= kMostPublished && std::ssize(own) > config_.neighbours;
    if (!own.empty() && (notable || track.alarmed())) publish(track, own, growth, time);
    if (own.empty() && track.pushed_out.empty() && !track.alarmed()) tracks_.all().erase(id);
  }
  results_.events.trend(time, {.name = "clusters", .value = distinct, .rows = window_.members().size()});
  results_.events.trend(time, {.name = "largest_cluster", .value = largest});
  results_.events.trend(time, {.name = "unclustered", .value = static_cast<double>(std::exchange(pushed_out_, 0))});
}

ClusterWatch::Growth ClusterWatch::growth_of(const Track& track, std::span<const int> members, TimePoint time) const {
  const TimePoint middle = time - config_.window / 2;
  Growth growth;
  for (const auto& [when, count] : track.pushed_out) (when > middle ? growth.pushed_out : growth.earlier) += count;
  growth.recent = growth.pushed_out;
  for (const int member : members) ++(window_.members()[member].time > middle ? growth.recent : growth.earlier);
  return growth;
}

/// The scatter of one crack's positions makes small clusters around its own.
const Track* ClusterWatch::alarmed_beside(const Track& track) {
  for (const auto& [id, other] : tracks_.all()) {
    const double distance = config_.layout.search.surface.distance(track.centre, other.centre);
    if (&other != &track && other.alarmed() && distance <= 2 * window_.radii().cluster) return &other;
  }
  return nullptr;
}

// A crack that goes on at a steady rate still grows, so its alarm stands until it is quiet.
void ClusterWatch::follow_alarm(Track& track, std::span<const int> members, const Growth& growth, TimePoint time,
                                const Outages::Step& step) {
  if (2 * growth.recent < config_.min_growth) track.grown = false;
  if (!track.alarmed()) {
    if (growth.recent < config_.min_growth || !track.distinct() || members.empty()) return;
    track.grown |= static_cast<double>(growth.recent) >= config_.growth_factor * static_cast<double>(growth.earlier);
    if (track.grown && alarmed_beside(track) == nullptr) tell(track, members, growth, time);
    return;
  }
  if (2 * (track.evidence >= kLeastEvidence ? growth.recent : growth.pushed_out) < config_.min_growth) {
    track.lull += step.observed;
    // After an outage, a slow source takes over half a window to make a cluster again.
    if (step.lately && track.lull < config_.window) return;
    const Track* heir = alarmed_beside(track);
    const std::string what = heir != nullptr ? "now goes under " + name_of(*heir)
                             : 2 * growth.recent < config_.min_growth
                                 ? "has gone quiet"
                                 : "no longer stands out from the events around it";
    results_.alarms.clear(time, key_of(track),
                          fmt::format("The source at {} {}", config_.layout.describe(track.centre), what));
    track.told = 0;
    track.lull = {};
    return;
  }
  track.lull = {};
  const bool moved =
      config_.layout.search.surface.distance(track.centre, track.told_centre) > window_.radii().cluster / 2;
  if (!members.empty() && (moved || growth.recent >= kWorse * track.told)) tell(track, members, growth, time);
}

void ClusterWatch::tell(Track& track, std::span<const int> members, const Growth& growth, TimePoint time) {
  if (introduce(track, members)) track.published = {};
  const std::string half = format_duration(config_.window / 2);
  Finding finding{
      .kind = v1::Alarm::GROWING_CLUSTER,
      .subject = name_of(track),
      .message = fmt::format("Bursts keep coming from {}: {} in the last {}, and {} in the {} before",
                             config_.layout.describe(track.centre), growth.recent, half, growth.earlier, half),
      .causes = {{.name = name_of(track), .change = static_cast<double>(growth.recent), .unit = "events"}},
      .position = {{track.centre.x, track.centre.y}}};
  for (const int member : members) {
    if (const TimePoint at = window_.members()[member].time; at > time - config_.window / 2)
      finding.began = std::min(finding.began.value_or(at), at);
  }
  finding.message += likeness_clause(track.families.sizes);
  const bool worse = growth.recent >= kWorse * track.told;
  if (track.alarmed()) {
    results_.alarms.replace(time, key_of(track), std::move(finding), worse);
  } else {
    results_.alarms.raise(time, key_of(track), std::move(finding));
  }
  if (worse) track.told = growth.recent;
  track.told_centre = track.centre;
}

bool ClusterWatch::introduce(Track& track, std::span<const int> members) {
  if (track.number == 0) track.number = ++named_;
  std::array<std::uint64_t, 2> membership{members.size(), 0};
  for (const int member : members) membership[1] += window_.members()[member].number;
  if (std::exchange(track.membership, membership) == membership) return false;
  track.families = window_.families(members);
  return true;
}

void ClusterWatch::publish(Track& track, std::span<const int> members, const Growth& growth, TimePoint time) {
  const bool changed = introduce(track, members);
  const std::array<std::uint64_t, 3> news{growth.recent, growth.earlier,
                                          (track.distinct() ? 1U : 0U) + (track.alarmed() ? 2U : 0U)};
  if (std::exchange(track.published, news) == news && !changed) return;

  v1::Cluster& out = *results_.events.add(time).mutable_cluster();
  out.set_id(name_of(track));
  out.set_x(track.centre.x);
  out.set_y(track.centre.y);
  out.set_recent(growth.recent);
  out.set_earlier(growth.earlier);
  out.set_distinct(track.distinct());
  out.set_alarmed(track.alarmed());
  out.set_channel(track.families.channel);
  out.mutable_families()->Add(track.families.sizes.begin(), track.families.sizes.end());
  out.set_uncompared(std::ranges::count(track.families.labels, 0));
  set_time(*out.mutable_first(), window_.members()[members.front()].time);
  set_time(*out.mutable_last(), window_.members()[members.back()].time);
  double squares = 0;
  for (const int member : members) {
    squares += config_.layout.search.surface.squared_distance(track.centre, window_.members()[member].position);
    if (config_.list_members) out.add_members(window_.members()[member].number);
  }
  out.set_spread(std::sqrt(squares / static_cast<double>(members.size())));
  if (config_.list_members)
    out.mutable_member_families()->Add(track.families.labels.begin(), track.families.labels.end());
}

}  // namespace millwatch::acoustic
