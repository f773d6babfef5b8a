#include "pipeline/sensors/baseline/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/baseline/roles.hpp"

namespace millwatch::sensors {
namespace {

/// Less variation than this would overflow when scaled.
constexpr double kLeastScale = 1e-150;
/// Fewer values show no rate.
constexpr std::int64_t kLeastRegular = 16;
constexpr std::int64_t kMostRows = std::int64_t{1} << 30;

std::uint32_t capped(std::int64_t rows) { return static_cast<std::uint32_t>(std::min(rows, kMostRows)); }

void measure(ScaledTag& tag, TagSurvey& seen, std::optional<Role> given) {
  tag.median = seen.percentile(0.5);
  tag.low = seen.percentile(0.01);
  tag.scale = (seen.percentile(0.99) - tag.low) / 4;
  tag.range = seen.highest()[0].value - seen.lowest()[0].value;
  tag.role = given.value_or(guess_role(seen, tag.scale > kLeastScale));
  if (!(tag.scale > kLeastScale)) tag.scale = tag.range / 4;
  if (!(tag.scale > kLeastScale) && tag.role == v1::LearnedTag::MEASUREMENT) tag.role = v1::LearnedTag::FLAT;
  tag.role_guessed = tag.role != given;
  const auto near_low = std::ranges::count_if(seen.sample(), [&](double v) { return v < tag.low + 0.4 * tag.scale; });
  tag.share_near_low = static_cast<double>(near_low) / static_cast<double>(seen.sample().size());
}

void set_patience(ScaledTag& tag, const TagSurvey& seen, std::int64_t rows, const SensorConfig& config) {
  // A set point may be sent only when it changes, and then its silence means nothing.
  const bool on_change =
      tag.role == v1::LearnedTag::FLAT && (seen.count() < kLeastRegular || 2 * seen.count() * seen.long_step() < rows);
  tag.hold =
      on_change ? UINT32_MAX : capped(std::max(config.stale_after, config.learn_rates ? 3 * seen.long_step() : 0));
  tag.longest_run = seen.longest_run();
  tag.most_repeats = capped(std::max(config.window(), 3 * (seen.longest_run() + seen.long_step())));
}

[[noreturn]] void refuse_without_measurements(const Scaling& scaling) {
  std::vector<std::string> varying;
  for (const ScaledTag& tag : scaling.unwatched) {
    if (tag.role == v1::LearnedTag::EMPTY) continue;
    varying.push_back(fmt::format("{} ({})", tag.name, lower_case(v1::LearnedTag::Role_Name(tag.role))));
  }
  if (!varying.empty()) {
    throw InputError(
        fmt::format("no tag in the baseline is a measurement, as only {} varied; if one is, set roles to "
                    "{{TAG: measurement}}",
                    list_some(varying)));
  }
  throw InputError(
      fmt::format("no tag varies in the baseline ({} constant, {} without a good value); "
                  "learn from a time when the plant runs",
                  scaling.flat.size(), scaling.unwatched.size()));
}

}  // namespace

std::optional<std::ptrdiff_t> find_tag(const std::vector<ScaledTag>& tags, const std::string& name) {
  const auto found = std::ranges::lower_bound(tags, name, {}, &Tag::name);
  if (found == tags.end() || found->name != name) return std::nullopt;
  return found - tags.begin();
}

Scaling fit_scaling(const BaselineRows& rows, const TagIndex& index, const SensorConfig& config) {
  const std::vector<Tag>& tags = index.tags();
  std::vector<std::vector<double>> sentinels(tags.size());
  std::vector<TagSurvey> surveys = survey(rows, sentinels);
  for (std::size_t column = 0; column < tags.size(); ++column) {
    // A range says which values are real, so there is nothing left to guess.
    sentinels[column] = find_sentinels(surveys[column], !config.rules.of(tags[column].name).valid);
  }
  if (!std::ranges::all_of(sentinels, &std::vector<double>::empty)) {
    surveys.clear();
    surveys = survey(rows, sentinels);
  }

  Scaling scaling;
  for (std::uint32_t column = 0; column < tags.size(); ++column) {
    if (!config.watches(tags[column].name)) continue;
    ScaledTag tag{tags[column], column};
    tag.sentinels = sentinels[column];
    if (surveys[column].count() > 0) {
      measure(tag, surveys[column], config.rules.of(tag.name).role);
      set_patience(tag, surveys[column], rows.rows(), config);
    }
    const bool flat = tag.role == v1::LearnedTag::FLAT;
    (tag.role == v1::LearnedTag::MEASUREMENT ? scaling.tags : flat ? scaling.flat : scaling.unwatched).push_back(tag);
  }
  for (auto* list : {&scaling.tags, &scaling.flat, &scaling.unwatched}) std::ranges::sort(*list, {}, &Tag::name);
  if (scaling.tags.empty()) refuse_without_measurements(scaling);
  return scaling;
}

}  // namespace millwatch::sensors
