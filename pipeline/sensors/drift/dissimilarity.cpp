#include "pipeline/sensors/drift/dissimilarity.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr int kMostIterations = 50;

struct Centroids {
  Table position;
  /// 0 for a state that was dropped.
  Column rows;
};

/// Lloyd's, weighted by rows. A centroid that loses all its points stays out.
Centroids k_means(const std::deque<Table>& means, const std::deque<Column>& counts, const Table& seeds) {
  Centroids centroids{seeds, Column::Ones(seeds.rows())};
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    const Row half_norm = (centroids.rows > 0).select(centroids.position.square().rowwise().sum() / 2, HUGE_VAL);
    Centroids next{Table::Zero(seeds.rows(), seeds.cols()), Column::Zero(seeds.rows())};
    for (std::size_t pane = 0; pane < means.size(); ++pane) {
      const Table dots = product_transposed(means[pane], centroids.position);
      for (Index i = 0; i < dots.rows(); ++i) {
        Index nearest = 0;
        (half_norm - dots.row(i)).minCoeff(&nearest);
        next.position.row(nearest) += counts[pane][i] * means[pane].row(i);
        next.rows[nearest] += counts[pane][i];
      }
    }
    next.position.colwise() /= next.rows.max(1);
    if ((next.position == centroids.position).all()) return next;
    centroids = std::move(next);
  }
  return centroids;
}

}  // namespace

void Dissimilarity::fit(const Training& training, const Scaling& scaling) {
  to_range_.resize(std::ssize(scaling.tags));
  baseline_.setZero(std::ssize(training.states), to_range_.size());
  for (Index j = 0; j < to_range_.size(); ++j) to_range_[j] = scaling.tags[j].scale / scaling.tags[j].range;
  const Clusters& clusters = training.clusters;
  for (Index s = 0; s < baseline_.rows(); ++s) {
    for (const Index i : training.states[s]) baseline_.row(s) += clusters.count[i] * clusters.mean.row(i);
    baseline_.row(s) *= to_range_ / clusters.count(training.states[s]).sum();
  }
}

void Dissimilarity::slide(const Clusters& pane, int panes) {
  counts_.push_back(pane.count);
  means_.emplace_back(pane.mean.rowwise() * to_range_);
  if (std::ssize(means_) <= panes) return;
  counts_.pop_front();
  means_.pop_front();
}

void Dissimilarity::publish(TimePoint time, const std::vector<std::string>& states, EventLog& events) {
  const Centroids centroids = k_means(means_, counts_, baseline_);
  for (Index s = 0; s < baseline_.rows(); ++s) {
    if (centroids.rows[s] == 0) continue;
    const auto compare = [&](const char* name, const Row& reference) {
      const double distance = (centroids.position.row(s) - reference).matrix().norm();
      events.trend(time, {.name = name,
                          .subject = states[s],
                          .value = distance / static_cast<double>(reference.cols()),
                          .rows = static_cast<std::uint64_t>(centroids.rows[s])});
    };
    compare("dissimilarity", baseline_.row(s));
    if (previous_.contains(s)) compare("dissimilarity_previous", previous_[s]);
    previous_[s] = centroids.position.row(s);
  }
}

}  // namespace millwatch::sensors::drift
