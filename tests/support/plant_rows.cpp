#include "tests/support/plant_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace millwatch::test {
namespace {

constexpr int kStates = 5;
constexpr int kFactors = 8;

enum Purpose : std::uint64_t { kStateDraws, kCentres, kLoadings, kFactorDraws, kNoise };

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose) : state_((seed * 8 + purpose) << 40) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// Close to a standard normal: 48 coin tosses, and a uniform number to fill the steps between their sums.
  double normal() {
    const std::uint64_t z = bits();
    return (std::popcount(z >> 16) + static_cast<double>(z & 0xffff) / 65536 - 24.5) / std::sqrt(12 + 1.0 / 12);
  }

  std::vector<double> normals(std::size_t count, double sigma) {
    std::vector<double> values(count);
    for (double& value : values) value = sigma * normal();
    return values;
  }

 private:
  std::uint64_t state_;
};

struct Moments {
  std::vector<double> mean;
  std::vector<double> squares;
};

/// Of points that stand for `count(i)` rows each. Sums start from the first point, to be exact for constant tags.
template <class Value, class Count>
Moments moments(std::span<const Value> points, int tags, double rows, Count count) {
  Moments result{std::vector<double>(tags), std::vector<double>(tags)};
  auto& [mean, squares] = result;
  const std::size_t size = points.size() / tags;
  for (std::size_t i = 0; i < size; ++i) {
    for (int tag = 0; tag < tags; ++tag) mean[tag] += count(i) * (double{points[i * tags + tag]} - points[tag]);
  }
  for (int tag = 0; tag < tags; ++tag) mean[tag] = points[tag] + mean[tag] / rows;
  for (std::size_t i = 0; i < size; ++i) {
    for (int tag = 0; tag < tags; ++tag) squares[tag] += count(i) * std::pow(points[i * tags + tag] - mean[tag], 2);
  }
  return result;
}

}  // namespace

std::vector<float> plant_rows(std::span<const int> states, int tags, std::uint64_t seed, double factor_share) {
  const auto centres = Random(seed, kCentres).normals(kStates * tags, 3);
  const auto loadings = Random(seed, kLoadings).normals(kFactors * tags, std::sqrt(factor_share / kFactors));
  const double noise_sigma = std::sqrt(1 - factor_share);
  Random factors(seed, kFactorDraws);
  Random noise(seed, kNoise);

  std::vector<float> rows;
  rows.reserve(states.size() * tags);
  std::vector<double> row(tags);
  for (const int state : states) {
    std::copy_n(&centres[state * tags], tags, row.begin());
    for (int factor = 0; factor < kFactors; ++factor) {
      const double level = factors.normal();
      for (int tag = 0; tag < tags; ++tag) row[tag] += level * loadings[factor * tags + tag];
    }
    for (const double value : row) rows.push_back(static_cast<float>(value + noise_sigma * noise.normal()));
  }
  return rows;
}

std::vector<int> four_states(std::size_t rows, Order order, std::uint64_t seed) {
  Random random(seed, kStateDraws);
  std::vector<int> states(rows);
  for (int& state : states) state = static_cast<int>(random.bits() % 4);
  if (order == Order::kInTurn) std::ranges::sort(states);
  return states;
}

sensors::MicroClusters summarise(Kernels& kernels, const sensors::BirchShape& shape, std::span<const float> rows) {
  const auto birch = kernels.birch(shape);
  birch->add(rows);
  birch->finish();
  sensors::MicroClusters nodes;
  birch->read(nodes);
  return nodes;
}

double spread(const sensors::MicroClusters& nodes) {
  const double values = std::reduce(nodes.count.begin(), nodes.count.end()) * nodes.mean.size() / nodes.count.size();
  return std::sqrt(std::reduce(nodes.squares.begin(), nodes.squares.end()) / values);
}

double conservation_error(const sensors::MicroClusters& nodes, std::span<const float> rows, int tags) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  const double count = std::reduce(nodes.count.begin(), nodes.count.end());
  if (count * tags != rows.size() || std::ranges::any_of(nodes.count, [](double n) { return n < 1; })) return kWrong;
  if (rows.empty()) return 0;

  const auto wanted = moments(rows, tags, count, [](std::size_t) { return 1.0; });
  auto found = moments(std::span(nodes.mean), tags, count, [&](std::size_t node) { return nodes.count[node]; });
  for (std::size_t i = 0; i < nodes.squares.size(); ++i) found.squares[i % tags] += nodes.squares[i];

  double worst = 0;
  for (int tag = 0; tag < tags; ++tag) {
    const double sigma = std::sqrt(wanted.squares[tag] / count);
    const double error =
        std::abs(std::sqrt(found.squares[tag] / count) - sigma) + std::abs(found.mean[tag] - wanted.mean[tag]);
    if (std::isnan(error)) return kWrong;
    if (error > 0) worst = std::max(worst, error / sigma);
  }
  return worst;
}

}  // namespace millwatch::test
