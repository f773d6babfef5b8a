#include "daemon/selection/evidence.hpp"

#include <fmt/core.h>

#include "daemon/config/daemon_settings.hpp"
#include "daemon/files/table_files.hpp"
#include "daemon/selection/recording.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch {
namespace {

using namespace sensors;
using namespace sensors::selection;

/// In all files together. Each takes about 40 bytes.
constexpr std::size_t kMostValues = std::size_t{1} << 27;
constexpr Index kLeastHealthyRows = 20;

Table stacked(const std::vector<Table>& parts, Index tags) {
  Index rows = 0;
  for (const Table& part : parts) rows += part.rows();
  Table all(rows, tags);
  for (const Table& part : parts)
    all.middleRows(all.rows() - std::exchange(rows, rows - part.rows()), part.rows()) = part;
  return all;
}

std::vector<ScaledTag> candidates(const Recording& healthy, files::Notes& notes) {
  Scaling scaling = healthy.scaling();
  if (std::ssize(scaling.tags) > kMostSelectionTags) {
    throw InputError(
        fmt::format("the healthy file has {} measurements, and a search takes up to {}; list the likely "
                    "ones in tags, or others in exclude",
                    scaling.tags.size(), kMostSelectionTags));
  }
  std::vector<std::string> others;
  for (const auto* list : {&scaling.flat, &scaling.unwatched}) {
    for (const ScaledTag& tag : *list) {
      others.push_back(fmt::format("{} ({})", tag.name, lower_case(v1::LearnedTag::Role_Name(tag.role))));
    }
  }
  if (!others.empty())
    notes.add(fmt::format("Left out as no measurements, unless roles says so: {}.", list_some(others, 12)));
  std::ranges::sort(scaling.tags, {}, &ScaledTag::column);
  return std::move(scaling.tags);
}

/// The rows that are left for fitting may vary less than the whole file.
void drop_constant_tags(Evidence& evidence, files::Notes& notes) {
  const Mask varies = evidence.training.colwise().maxCoeff() > evidence.training.colwise().minCoeff();
  if (varies.all()) return;
  if (!varies.any()) throw InputError("no tag varies in the healthy rows that are fitted on");
  std::array<std::vector<std::string>, 2> names;
  for (Index j = 0; j < varies.size(); ++j) names.at(varies[j] ? 1 : 0).push_back(evidence.tags[j]);
  notes.add(fmt::format("Left out as constant in the rows that are fitted on: {}.", list_some(names[0], 12)));
  evidence.tags = names[1];
  const auto narrow = [&](Table& table) { table = table(Eigen::all, indices_of(varies)).eval(); };
  narrow(evidence.training);
  narrow(evidence.test.healthy);
  std::ranges::for_each(evidence.test.faults, narrow);
}

}  // namespace

std::string healthy_file(const Settings& settings) {
  return settings.text(settings.has(kHealthy) ? kHealthy : kBaselineFile);
}

Evidence read_evidence(const Settings& settings, std::vector<std::string>& sentences, const std::stop_token& stop) {
  files::Notes notes;
  const Recording healthy(healthy_file(settings), settings, false, {}, notes, stop);
  const std::vector<ScaledTag> tags = candidates(healthy, notes);
  std::size_t values = 0;
  const auto rows_of = [&](const Recording& recording) {
    values += recording.size() * tags.size();
    if (values <= kMostValues) return recording.rows(tags);
    throw InputError(fmt::format("the files have over {} values; use shorter ones, or a longer interval", kMostValues));
  };
  Evidence evidence{.training = rows_of(healthy).first};
  for (const ScaledTag& tag : tags) evidence.tags.push_back(tag.name);

  std::vector<Table> beside_faults;
  std::vector<std::string> faultless;
  std::vector<std::string> onsets;
  Index faulty_rows = 0;
  const std::vector<std::string> faulty = settings.list(kFaulty);
  files::open_tables({faulty.begin(), faulty.end()}, notes, [&](const std::filesystem::path& file) {
    const Recording recording(file, settings, true, healthy.names(), notes, stop);
    auto [before, fault] = rows_of(recording);
    if (const auto onset = recording.onset()) onsets.push_back(format_time(*onset));
    faulty_rows += fault.rows() < 2 ? 0 : fault.rows();
    beside_faults.push_back(std::move(before));
    fault.rows() < 2 ? faultless.push_back(file.string()) : evidence.test.faults.push_back(std::move(fault));
  });
  if (evidence.test.faults.empty())
    throw InputError("no file has two faulty rows or more; check the label or the onset");
  if (!faultless.empty())
    notes.add(fmt::format("No fault, as under two rows are faulty: {}.", files::list_in_quotes(faultless)));
  if (!onsets.empty()) notes.add(fmt::format("Faulty rows begin at {}.", list_some(onsets)));

  Table& normal = evidence.test.healthy;
  std::string source = "the faulty files";
  if (settings.has(kNormal)) {
    normal = rows_of(Recording(settings.text(kNormal), settings, false, healthy.names(), notes, stop)).first;
    source = printable(settings.text(kNormal), 400);
  } else if (normal = stacked(beside_faults, std::ssize(tags)); normal.rows() < kLeastHealthyRows) {
    normal = evidence.training.bottomRows(evidence.training.rows() / 3);
    evidence.training.conservativeResize(evidence.training.rows() - normal.rows(), Eigen::NoChange);
    source = "the last third of the healthy file";
  }
  if (std::min(evidence.training.rows(), normal.rows()) < kLeastHealthyRows) {
    throw InputError(
        fmt::format("there are {} healthy rows to fit on, and {} to count false alarms in ({}); each takes "
                    "at least {}",
                    evidence.training.rows(), normal.rows(), source, kLeastHealthyRows));
  }
  drop_constant_tags(evidence, notes);
  if (evidence.training.rows() <= evidence.training.cols()) {
    notes.add("There are no more healthy rows than tags, so large subsets will alarm all the time.");
  }
  notes.add(fmt::format("Fitting {} on {}, and trying them on {} of {}. False alarms are counted in {} of {}.",
                        count_of(evidence.tags.size(), "tag"), count_of(evidence.training.rows(), "row"),
                        count_of(faulty_rows, "row"), count_of(evidence.test.faults.size(), "fault"),
                        count_of(normal.rows(), "row"), source));
  std::ranges::copy(notes.sentences(), std::back_inserter(sentences));
  return evidence;
}

}  // namespace millwatch
