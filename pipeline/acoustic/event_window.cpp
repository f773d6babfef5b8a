#include "pipeline/acoustic/event_window.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "pipeline/acoustic/linkage.hpp"

namespace millwatch::acoustic {
namespace {

/// Of equally common keys, the lowest.
template <class Key>
Key commonest(const std::map<Key, int>& counts) {
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace

std::string likeness_clause(std::span<const std::uint32_t> sizes) {
  if (sizes.empty()) return "";
  return fmt::format("; {} of {} compared are alike", sizes[0] > 1 ? std::to_string(sizes[0]) : "none",
                     std::reduce(sizes.begin(), sizes.end()));
}

void EventWindow::add(Burst& burst) {
  const v1::Burst& result = burst.result;
  rate_ = members_.empty() ? burst.rate : std::min(rate_, burst.rate);
  members_.push_back({result.number(), burst.time, {result.x(), result.y()}, static_cast<int>(result.first_channel())});
  for (Heard& heard : burst.channels) {
    if (heard.spectrum) spectra_.emplace_hint(spectra_.end(), result.number(), *std::move(heard.spectrum));
  }
  while (spectra_.size() > config_.max_events) spectra_.erase(spectra_.begin());
}

void EventWindow::drop_oldest() {
  spectra_.erase(members_.front().number);
  members_.pop_front();
}

std::vector<std::vector<int>> EventWindow::clusters() {
  if (members_.empty()) return {};
  const Surface surface = config_.layout.search.surface;
  std::vector<Point> points(members_.size());
  std::ranges::transform(members_, points.begin(), &Member::position);
  const std::vector<int> neighbours = comparer_->neighbours(points, surface, radii().neighbour);
  std::vector<int> kept;
  for (int i = 0; i < std::ssize(points); ++i) {
    if (neighbours[i] < config_.neighbours) continue;
    points[kept.size()] = points[i];
    kept.push_back(i);
  }
  points.resize(kept.size());

  std::vector<std::vector<int>> clusters;
  const std::vector<int> labels = link_points(*comparer_, points, surface, radii().cluster);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (labels[i] == std::ssize(clusters)) clusters.emplace_back();
    clusters[labels[i]].push_back(kept[i]);
  }
  return clusters;
}

const Spectrum* EventWindow::spectrum_of(const Member& member, int channel) const {
  for (auto [entry, end] = spectra_.equal_range(member.number); entry != end; ++entry) {
    if (entry->second.channel == channel) return &entry->second;
  }
  return nullptr;
}

Families EventWindow::families(std::span<const int> cluster) {
  std::map<int, int> channels;
  for (const int i : cluster) ++channels[members_[i].first_channel];
  Families families{.channel = commonest(channels), .labels = std::vector<std::uint32_t>(cluster.size())};

  std::map<std::pair<double, int>, int> forms;
  std::vector<std::pair<std::size_t, const Spectrum*>> compared;
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    const Spectrum* spectrum = spectrum_of(members_[cluster[i]], families.channel);
    if (spectrum == nullptr) continue;
    ++forms[{spectrum->rate, spectrum->length}];
    compared.emplace_back(i, spectrum);
  }
  if (compared.empty() || config_.max_spectra == 0) return families;
  const std::pair<double, int> form = commonest(forms);
  std::erase_if(compared, [&](const auto& each) { return std::pair(each.second->rate, each.second->length) != form; });
  compared.erase(compared.begin(),
                 compared.end() - static_cast<std::ptrdiff_t>(std::min(compared.size(), config_.max_spectra)));

  std::vector<const float*> values(compared.size());
  std::ranges::transform(compared, values.begin(), [](const auto& each) { return each.second->values.data(); });
  comparer_->load(values, bins_of(form.second));
  const Tree tree = link(comparer_->dissimilarities(distance_weight(config_.scaling)), static_cast<int>(values.size()),
                         Linkage::kWpgma, config_.family_distance);

  std::vector<std::uint32_t> sizes(values.size() - tree.heights.size());
  for (const int label : tree.labels) ++sizes[label];
  std::vector<int> by_size(sizes.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater{}, [&](int label) { return sizes[label]; });
  std::vector<std::uint32_t> ranks(sizes.size());
  for (const int label : by_size) {
    families.sizes.push_back(sizes[label]);
    ranks[label] = families.sizes.size();
  }
  for (std::size_t i = 0; i < compared.size(); ++i) families.labels[compared[i].first] = ranks[tree.labels[i]];
  return families;
}

Point EventWindow::centre(std::span<const int> cluster) const {
  std::vector<Point> points(cluster.size());
  std::ranges::transform(cluster, points.begin(), [&](int i) { return members_[i].position; });
  return centre_of(points, config_.layout.search.surface);
}

}  // namespace millwatch::acoustic
