#include "daemon/publish/baseline_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

using Tag = v1::LearnedTag;

constexpr std::size_t kMostInTable = 6;
constexpr std::size_t kMostInList = 16;
constexpr std::size_t kListWidth = 130;

/// The names that fit in a line or two.
std::string list_of(const std::vector<std::string>& names, bool all) {
  std::size_t most = 0;
  for (std::size_t width = 0; most < std::min(names.size(), kMostInList) && width < kListWidth; ++most) {
    width += names[most].size() + 2;
  }
  return list_some(names, all ? names.size() : most);
}

std::string label(const Tag& tag) { return tag.role_guessed() ? tag.name() : tag.name() + " (set)"; }

std::string detectable_change(const Tag& tag, bool by_state) {
  const auto& changes = tag.smallest_detectable_change();
  if (changes.empty()) return "none: too much is missing";
  std::vector<std::string> parts;
  for (const auto& entry : changes) parts.push_back(rough_amount(entry.change(), tag.unit()) + " in " + entry.state());
  if (changes.size() == 1 && !by_state) return rough_amount(changes[0].change(), tag.unit());
  return fmt::format("{}", fmt::join(parts, ", "));
}

void add_measurements(std::vector<std::string>& lines, const v1::Baseline& baseline, bool all) {
  std::vector<std::array<std::string, 4>> table{{"Watched", "Fault size", "Jump limit", "Smallest detectable change"}};
  bool has_drift = false;
  std::vector<std::string> rest;
  for (const Tag& tag : baseline.tags()) {
    if (tag.role() != Tag::MEASUREMENT) continue;
    has_drift |= tag.has_jump_limit();
    if (!all && table.size() > kMostInTable) {
      rest.push_back(label(tag));
    } else {
      table.push_back({"  " + label(tag), rough_amount(tag.fault_size(), tag.unit()),
                       rough_amount(tag.jump_limit(), tag.unit()), detectable_change(tag, baseline.states_size() > 1)});
    }
  }
  table[0][0] = "Watched: " + count_of(table.size() - 1 + rest.size(), "measurement");
  std::size_t width = 0;
  for (const auto& row : table) width = std::max(width, row[0].size());
  for (const auto& [name, fault, jump, change] : table) {
    std::string& line = lines.emplace_back(fmt::format("{:{}}", name, width));
    if (baseline.has_faults()) line += fmt::format("  {:12}", fault);
    if (has_drift) line += fmt::format("  {:12}  {}", jump, change);
    line.erase(line.find_last_not_of(' ') + 1);
  }
  if (!rest.empty()) lines.push_back(fmt::format("  and {} (--all shows each)", list_some(rest, 4)));
}

std::string describe_states(const v1::Baseline& baseline) {
  std::vector<std::string> states;
  for (const auto& state : baseline.states()) {
    states.push_back(fmt::format("{} ({:.0f}%{})", state.name(), 100 * state.share(),
                                 state.monitored() ? "" : "; known, but too rare to monitor"));
  }
  return states.size() == 1 ? "One operating state" : "Operating states: " + list_some(states, 12);
}

std::string describe_faults(const v1::FaultLimits& faults) {
  std::string text = fmt::format("The fault score's limit is {}, and its alarm level {}, by {}.",
                                 rough_amount(faults.limit()), rough_amount(faults.alarm_level()),
                                 faults.calibration().empty() ? "the baseline" : printable(faults.calibration(), 400));
  for (const auto& pca : faults.pca()) {
    text +=
        fmt::format(" PCA of {}: {}, T2 limit {}{}.", pca.state(), count_of(pca.components(), "component"),
                    rough_amount(pca.t2_limit()), pca.has_q_limit() ? ", Q limit " + rough_amount(pca.q_limit()) : "");
  }
  return text;
}

std::string describe_map(const v1::OperatingMap& map) {
  return fmt::format("The map has {} x {} units, a quantisation error of {} and a topographic error of {:.1f}%.",
                     map.width(), map.height(), rough_amount(map.quantisation_error()), 100 * map.topographic_error());
}

}  // namespace

std::string describe_sizes(const v1::Distribution& sizes) {
  std::string counts = fmt::format("{} in {}", count_of(sizes.count(), "particle"), count_of(sizes.frames(), "frame"));
  if (sizes.count() == 0) return counts;
  const auto& number = sizes.by_number();
  return fmt::format("{}; by number, D10 is {}, D50 {} and D90 {}", counts, rough_amount(number.d10()),
                     rough_amount(number.d50()), rough_amount(number.d90(), sizes.unit()));
}

std::vector<std::string> describe_baseline(const v1::Baseline& baseline) {
  std::vector lines{
      fmt::format("Learned from {}{}, {} to {}. {}.", count_of(baseline.rows(), baseline.has_sizes() ? "frame" : "row"),
                  baseline.rows_left_out() > 0 ? fmt::format(" ({} more left out)", baseline.rows_left_out()) : "",
                  format_time(time_of(baseline.start())), format_time(time_of(baseline.end())),
                  baseline.has_sizes() ? "It has " + describe_sizes(baseline.sizes()) : describe_states(baseline)),
      "Verdict on the baseline: " + baseline.verdict()};
  if (baseline.has_faults()) lines.push_back(describe_faults(baseline.faults()));
  if (baseline.has_map()) lines.push_back(describe_map(baseline.map()));
  for (const std::string& warning : baseline.warnings()) lines.push_back("Warning: " + warning);
  return lines;
}

std::vector<std::string> describe_tags(const v1::Baseline& baseline, bool all) {
  std::vector<std::string> lines;
  if (baseline.has_sizes()) return lines;
  add_measurements(lines, baseline, all);
  std::vector<std::string> sentinels;
  for (const Tag& tag : baseline.tags()) {
    for (const double value : tag.sentinels()) sentinels.push_back(exact_amount(value) + " in " + tag.name());
  }
  if (!sentinels.empty()) lines.push_back("  Taken for sentinels, and so as missing: " + list_of(sentinels, all));

  const std::size_t watched = lines.size();
  for (const auto& [role, reason] :
       {std::pair(Tag::COUNTER, "counter, as it only rises"),
        std::pair(Tag::DISCRETE, "discrete, with 5 values at most"), std::pair(Tag::OUTPUT, "output, from 0 to 100"),
        std::pair(Tag::FLAT, "flat, with a notice if it moves"), std::pair(Tag::EMPTY, "without a good value")}) {
    if (lines.size() == watched)
      lines.emplace_back("Not watched for changes (the setting roles={TAG: measurement} overrules a guess):");
    std::vector<std::string> names;
    for (const Tag& tag : baseline.tags()) {
      if (tag.role() == role) names.push_back(label(tag));
    }
    if (!names.empty()) lines.push_back(fmt::format("  {}: {}", reason, list_of(names, all)));
  }
  if (lines.size() == watched + 1) lines.pop_back();
  return lines;
}

}  // namespace millwatch
