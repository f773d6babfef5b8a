#include "pipeline/sensors/selection/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/faults/fault_settings.hpp"
#include "pipeline/sensors/selection/nsga.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch::sensors::selection {
namespace {

/// More tags must take more than this off the error to be proposed.
constexpr double kWorthwhile = 0.01;
/// Guessing has an error of 1.
constexpr double kUseless = 0.9;

using Front = std::vector<std::pair<Subset, Rates>>;

/// By the rates in fp64, as the search's own may differ in a row that is just at a limit.
std::optional<Front> find_front(const Problem& problem, const Settings& settings, Kernels& kernels,
                                const Watcher& watcher) {
  const auto scorer = kernels.subset_scorer();
  scorer->load(problem.trial());
  Search search(*scorer, {problem.trial().tags, static_cast<int>(settings.integer(kPopulation)),
                          static_cast<std::uint64_t>(settings.integer(kSeed))});
  const std::int64_t generations = settings.integer(kGenerations);
  for (std::int64_t done = 0; done < generations; ++done) {
    if (!watcher(static_cast<double>(done) / static_cast<double>(generations))) return std::nullopt;
    search.advance();
  }
  Front front;
  for (const Candidate& champion : search.champions()) {
    const Rates rates = problem.rates(champion.subset);
    if (front.empty() || rates.error() < front.back().second.error() - 1e-12)
      front.emplace_back(champion.subset, rates);
  }
  return front;
}

v1::Selection::Subset describe(const Subset& subset, const Rates& rates, const std::vector<std::string>& tags) {
  v1::Selection::Subset out;
  for (int j = 0; j < std::ssize(tags); ++j) {
    if (subset.has(j)) out.add_tags(tags[j]);
  }
  out.set_components(rates.components);
  out.set_false_alarm_rate(rates.false_alarms);
  out.set_missed_rate(rates.missed);
  out.set_error(rates.error());
  return out;
}

void add_proposal(v1::Selection& selection) {
  const double least = selection.front().rbegin()->error();
  if (least >= kUseless) {
    return selection.set_trouble(
        "no subset of the tags tells these faults from healthy rows; check the label or the onset");
  }
  const auto& proposed = *selection.mutable_proposed() =
      *std::ranges::find_if(selection.front(), [&](const auto& each) { return each.error() <= least + kWorthwhile; });
  if (proposed.held_out_error() <= selection.all_tags().held_out_error() + kWorthwhile) return;
  selection.add_notes(fmt::format(
      "On data that the search had not seen, {} did worse than all of them: {:.3f} against {:.3f}. Keep all, "
      "unless these faults are the ones that matter.",
      count_of(proposed.tags_size(), "tag"), proposed.held_out_error(), selection.all_tags().held_out_error()));
}

}  // namespace

std::optional<v1::Selection> select_tags(const Evidence& evidence, const Settings& settings, Kernels& kernels,
                                         const Watcher& watcher) {
  const double variance = settings.number(faults::kVariance);
  const std::array problems{Problem(evidence.training, evidence.test.half(0), variance),
                            Problem(evidence.training, evidence.test.half(1), variance),
                            Problem(evidence.training, evidence.test, variance)};
  std::vector<Front> fronts;
  for (const Problem& problem : problems) {
    const auto before = static_cast<double>(fronts.size());
    auto front = find_front(problem, settings, kernels,
                            [&](double share) { return watcher((before + share * (before < 2 ? 1 : 2)) / 4); });
    if (!front) return std::nullopt;
    fronts.push_back(std::move(*front));
  }

  v1::Selection selection;
  selection.set_seed(settings.integer(kSeed));
  for (const auto& [subset, rates] : fronts[2]) {
    v1::Selection::Subset& out = *selection.add_front() = describe(subset, rates, evidence.tags);
    std::vector<double> errors;
    for (const int half : {0, 1}) {
      const auto end = std::ranges::upper_bound(fronts[half], subset.size(), {},
                                                [](const auto& entry) { return entry.first.size(); });
      if (end != fronts[half].begin()) errors.push_back(problems.at(1 - half).rates(std::prev(end)->first).error());
    }
    if (errors.size() == 2) out.set_held_out_error((errors[0] + errors[1]) / 2);
  }
  Subset all;
  for (int j = 0; j < std::ssize(evidence.tags); ++j) all.flip(j);
  *selection.mutable_all_tags() = describe(all, problems[2].rates(all), evidence.tags);
  selection.mutable_all_tags()->set_held_out_error((problems[0].rates(all).error() + problems[1].rates(all).error()) /
                                                   2);
  add_proposal(selection);
  return selection;
}

}  // namespace millwatch::sensors::selection
