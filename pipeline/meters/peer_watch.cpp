#include "pipeline/meters/peer_watch.hpp"

#include "pipeline/meters/kernels/simd.hpp"

namespace millwatch::meters {
namespace {

constexpr int kWeekHours = 7 * 24;
constexpr int kStride = stride_for(kWeekHours);
constexpr Hour kLeastHistory = 2 * kWeekHours;
/// Less a day, so that a change of the clocks does not make it a week more.
constexpr Hour kQuarter = 13 * kWeekHours - 24;

}  // namespace

void PeerWatch::end_week(Hour end) {
  publish(end);
  const Hour first = floor_div(ledger_.reach.begin, kHour);
  const bool due = chosen_at_ == kNever || end - chosen_at_ >= std::min(chosen_at_ - first, kQuarter);
  if (due && end - first >= kLeastHistory) choose(end);
}

void PeerWatch::publish(Hour end) {
  const std::size_t places = last_.size();
  std::vector<float> weeks(places * kStride, NAN);
  crew_.share_items(places, kWeekHours, [&](std::size_t place) {
    ledger_[static_cast<int>(place)].hours(end - kWeekHours, std::span(weeks).subspan(place * kStride, kWeekHours));
  });

  const Loops loops = best_loops();
  std::vector<float> medians(places, NAN);
  crew_.share_items(places, kWeekHours, [&](std::size_t place) {
    std::vector<double> distances;
    distances.reserve(kPeers);
    for (const int peer : std::span(usual_).subspan(place * kPeers, kPeers)) {
      if (peer < 0) break;
      const float cosine =
          loops.pair(&weeks[place * kStride], &weeks[peer * std::size_t{kStride}], kStride).cosine(kWeekHours / 2);
      if (cosine != kNoCosine) distances.push_back(1.0 - cosine);
    }
    // The median, so that one peer's own trouble does not show.
    if (!distances.empty()) medians[place] = static_cast<float>(loops.median(distances));
  });

  for (std::size_t place = 0; place < places; ++place) {
    if (std::isnan(medians[place])) continue;
    last_[place] = medians[place];
    events_.trend(time_of_hour(end), {.name = "dissimilarity",
                                      .subject = ledger_[static_cast<int>(place)].name,
                                      .value = last_[place],
                                      .itemised = true});
  }
}

void PeerWatch::choose(Hour end) {
  year_.move_to(chosen_at_ = end);
  usual_.clear();
  last_.resize(ledger_.places(), NAN);
  for (std::size_t place = 0; const Peers& nearest : year_.find_peers()) {
    for (const Peer& peer : nearest.peers) usual_.push_back(peer.row);
    if (nearest.peers[0].row < 0) last_[place] = NAN;
    ++place;
  }
}

std::optional<double> PeerWatch::dissimilarity(int place) const {
  return place < std::ssize(last_) && !std::isnan(last_[place]) ? std::optional<double>(last_[place]) : std::nullopt;
}

}  // namespace millwatch::meters
