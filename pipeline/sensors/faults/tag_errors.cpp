#include "pipeline/sensors/faults/tag_errors.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "pipeline/sensors/faults/blame.hpp"

namespace millwatch::sensors::faults {
namespace {

/// In standard deviations.
constexpr double kDoubt = 3;
/// With this many times its own noise, a faulty tag would look healthy too.
constexpr double kBlurred = 2;

TagErrors left_out_together(const Indices& tags, const Sight& sight) {
  const Ellipsoid& model = sight.model;
  const Indices out = union_of(tags, sight.missing);
  const Completion completion(model, out);
  const Row likeliest = Examined(model, sight.row, out, completion).z / model.unit + model.centre;
  const Column deviations = completion.deviations(model);
  TagErrors errors;
  for (const Index tag : tags) {
    const Index place = std::ranges::lower_bound(out, tag) - out.begin();
    errors[tag] = {std::abs(sight.row[tag] - likeliest[tag]), deviations[place] / model.unit[tag]};
  }
  return errors;
}

}  // namespace

double TagError::least() const { return std::max(size - kDoubt * noise, 0.0); }
double TagError::most() const { return size + kDoubt * noise; }

TagErrors errors_of(std::map<Index, double> errors_so_far, const Sight& sight) {
  Indices off;
  for (const auto& [tag, error] : errors_so_far) {
    if (!std::ranges::binary_search(sight.missing, tag)) off.push_back(tag);
  }
  if (off.empty()) return {};
  // A fault that has no alarm yet would shift them all.
  if (const Indices out = union_of(off, sight.missing); out.size() < sight.row.size()) {
    Row contribution = Blame(sight.model, sight.row, out, Completion(sight.model, out)).contribution;
    contribution(out) = -1;
    const Index worst = std::ranges::max_element(contribution) - contribution.begin();
    errors_so_far[worst] = 0;
    off = union_of(off, {worst});
  }
  TagErrors errors;
  const auto suspicion = [&](Index tag) {
    const TagError& error = errors.at(tag);
    return std::tuple(error.least(), errors_so_far.at(tag), error.size / error.noise);
  };
  Indices others;
  // One at a time, as each of two twins looks healthy while the other is left out.
  while (!off.empty()) {
    errors = left_out_together(off, sight);
    const auto best = std::ranges::min_element(off, {}, suspicion);
    if (errors.at(*best).least() > 0) break;
    others.push_back(*best);
    off.erase(best);
  }
  for (const Index tag : others) {
    TagError& error = errors[tag] = left_out_together(union_of(off, {tag}), sight).at(tag);
    const double own_noise = Completion(sight.model, {tag}).deviations(sight.model)[0] / sight.model.unit[tag];
    error.healthy = error.least() == 0 && error.noise < kBlurred * own_noise;
  }
  return errors;
}

}  // namespace millwatch::sensors::faults
