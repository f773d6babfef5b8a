#include "daemon/publish/selection_text.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

using Subset = v1::Selection::Subset;

std::string held_out(const Subset& subset) {
  return subset.has_held_out_error() ? fmt::format("{:.4f}", subset.held_out_error()) : "-";
}

std::string line_of(const Subset& subset, bool proposed, const std::string& tags) {
  return fmt::format("{}{:4}  {:.4f}  {:>8}  {:11.1f}%  {:5.1f}%  {}", proposed ? '*' : ' ', subset.tags_size(),
                     subset.error(), held_out(subset), 100 * subset.false_alarm_rate(), 100 * subset.missed_rate(),
                     tags);
}

}  // namespace

std::vector<std::string> describe_front(const v1::Selection& selection) {
  std::vector<std::string> lines{" Tags   Error  Held out  False alarms  Missed  Subset"};
  for (const Subset& subset : selection.front()) {
    lines.push_back(line_of(subset, subset.tags_size() == selection.proposed().tags_size(),
                            fmt::to_string(fmt::join(subset.tags(), ", "))));
  }
  lines.push_back(line_of(selection.all_tags(), false, "(all)"));
  return lines;
}

std::string tags_line(const Subset& subset) {
  YAML::Emitter list;
  list << YAML::Flow << YAML::BeginSeq;
  for (const std::string& tag : subset.tags()) list << YAML::DoubleQuoted << tag;
  list << YAML::EndSeq;
  return std::string("tags: ") + list.c_str();
}

std::string describe_proposal(const v1::Selection& selection) {
  if (!selection.has_proposed()) return "the search for tags failed: " + printable(selection.trouble(), 1000);
  const Subset& proposed = selection.proposed();
  const Subset& all = selection.all_tags();
  std::string line =
      fmt::format("the search proposes {} of {}, with an error of {:.4f} ({} held out) against {:.4f} ({}): {}",
                  proposed.tags_size(), count_of(all.tags_size(), "tag"), proposed.error(), held_out(proposed),
                  all.error(), held_out(all), tags_line(proposed));
  for (const std::string& note : selection.notes()) line += "  " + printable(note, 1000);
  return line;
}

}  // namespace millwatch
