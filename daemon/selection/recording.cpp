#include "daemon/selection/recording.hpp"

#include <fmt/format.h>

#include "daemon/feeds/sensor_files.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/held_row.hpp"
#include "pipeline/sensors/intake/spelling.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch {

using namespace sensors;
using selection::kLabel;
using selection::kOnset;

Recording::Recording(const std::filesystem::path& file, const Settings& settings, bool faulty,
                     const std::vector<std::string>& known, files::Notes& notes, const std::stop_token& stop)
    : name_(file.string()), config_(settings) {
  SensorFiles feed({file}, settings);
  const std::vector<std::string> columns = spelled_as(known, feed.survey().tags);
  const std::string label = settings.text(kLabel);
  if (const auto found = std::ranges::find(columns, lower_case(label), lower_case); found != columns.end()) {
    label_ = *found;
    config_.exclude.erase(label_);
    if (!config_.listed.empty()) config_.listed.insert(label_);
  } else if (faulty && !label.empty()) {
    files::refuse(
        {name_},
        fmt::format(
            "it has no column '{}' of numbers, with 0 in healthy rows and 1 in faulty ones; the nearest is '{}'",
            printable(label), nearest(label, columns)));
  }

  given_.emplace(faulty ? Settings() : settings, config_, TagIndex(config_), spools_);
  std::int64_t before_onset = faulty && settings.has(kOnset) ? settings.integer(kOnset) : 0;
  while (feed.next()) {
    if (stop.stop_requested()) throw InputError("the search was called off");
    v1::Header header = feed.header();
    auto& names =
        *(header.has_dense() ? header.mutable_dense()->mutable_tags() : header.mutable_sparse()->mutable_tags());
    if (!names.empty()) names.Assign(columns.begin(), columns.end());
    for (const std::int64_t time : header.has_dense() ? header.dense().times_ns() : header.sparse().times_ns()) {
      if (before_onset == 0 || onset_ == from_ns(time)) continue;
      onset_ = from_ns(time);
      --before_onset;
    }
    try {
      given_->intake.push({header, feed.frame()});
    } catch (const Refused& refused) {
      files::refuse({name_}, refused.what());
    }
  }
  given_->intake.flush();
  if (before_onset > 0) {
    files::refuse({name_}, fmt::format("its fault cannot begin at row {}, as it has {}", settings.integer(kOnset),
                                       count_of(settings.integer(kOnset) - before_onset, "row")));
  }
  if (given_->lesson.over_limit()) files::refuse({name_}, given_->lesson.over_limit_text());
  if (size() == 0) files::refuse({name_}, "suppress_when or baseline_exclude leaves none of its rows");
  if (faulty && !label_.empty()) check_labels(notes);
  timed_ = feed.survey().timed;
  for (const std::string& note : feed.notes()) notes.add(note);
}

/// A label may be given only where it changes. But if just one kind of row has it, the others are the other kind.
void Recording::check_labels(files::Notes& notes) const {
  const auto column = static_cast<std::size_t>(given_->tags.column_of(label_));
  std::int64_t unlabelled = 0;
  std::int64_t healthy = 0;
  std::set<double> codes;
  given_->lesson.rows().replay([&](std::int64_t /*slot*/, std::span<const double> row) {
    const double label = column < row.size() ? row[column] : NAN;
    if (std::isnan(label)) {
      unlabelled += std::ranges::any_of(row, [](double value) { return !std::isnan(value); }) ? 1 : 0;
    } else if (label == 0) {
      ++healthy;
    } else if (codes.size() < 2) {
      codes.insert(label);
    }
  });
  const auto refuse = [&](const std::string& problem) {
    files::refuse({name_},
                  fmt::format("'{}' {}; write 0 in each healthy row, and 1 in each faulty one", label_, problem));
  };
  if (unlabelled > 0 && (healthy == 0 || codes.empty())) {
    refuse(fmt::format("is empty, a word or a bad value in {}, and {} 0 in the others", count_of(unlabelled, "row"),
                       healthy == 0 ? "never" : "always"));
  }
  if (healthy == 0 && codes.size() > 1) refuse(fmt::format("has {}, but never 0", fmt::join(codes, " and ")));
  if (unlabelled > 0) notes.add("Rows without a label have that of the row before them.");
}

Scaling Recording::scaling() const try {
  SensorConfig config = config_;
  config.exclude.insert(label_);
  return fit_scaling(given_->lesson.rows(), given_->tags, config);
} catch (const InputError& error) {
  files::refuse({name_}, error.what());
}

std::pair<Table, Table> Recording::rows(std::vector<ScaledTag> tags) const {
  Row held(std::ssize(tags));
  for (Index j = 0; j < held.size(); ++j) {
    tags[j].column = given_->tags.column_of(tags[j].name);
    held[j] = tags[j].median;
  }
  const auto label = static_cast<std::size_t>(given_->tags.column_of(label_));
  Mask seen = Mask::Constant(held.size(), false);
  bool faulty = false;
  std::array<std::vector<double>, 2> parts;
  given_->lesson.rows().replay([&](std::int64_t slot, std::span<const double> row) {
    if (label < row.size() && !std::isnan(row[label])) faulty = row[label] != 0;
    if (onset_) faulty = config_.time_of(slot) + config_.interval / 2 > *onset_;
    bool fresh = false;
    for (Index j = 0; j < held.size(); ++j) {
      const double value = good_value(tags[j], row);
      if (std::isnan(value)) continue;
      held[j] = value;
      fresh = seen[j] = true;
    }
    if (fresh) std::ranges::copy(held, std::back_inserter(parts.at(faulty ? 1 : 0)));
  });

  std::vector<std::string> absent;
  for (const Index j : indices_of(!seen)) absent.push_back(tags[j].name);
  if (!absent.empty()) {
    files::refuse({name_}, fmt::format("it has no good value of {}, unlike the healthy file; leave such tags out with "
                                       "exclude",
                                       list_some(absent)));
  }
  const auto table = [&](const std::vector<double>& values) {
    return Table::Map(values.data(), std::ssize(values) / held.size(), held.size());
  };
  return {table(parts[0]), table(parts[1])};
}

}  // namespace millwatch
