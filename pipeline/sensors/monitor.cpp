#include "pipeline/sensors/monitor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "pipeline/core/series.hpp"
#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/baseline/report.hpp"
#include "pipeline/sensors/intake/spelling.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"monitor", 1};
constexpr StateFormat kModelFormat{"model", 1};
constexpr StateFormat kTrainingFormat{"training", 1};
constexpr std::size_t kLongestStateName = 64;
constexpr std::size_t kMostStates = 64;
constexpr std::size_t kPanesPerTier = 256;

using ByStage = std::map<std::string, std::string>;

class PaneCallback final : public PaneListener {
 public:
  explicit PaneCallback(std::function<void(const Pane&)> callback) : callback_(std::move(callback)) {}
  void on_pane(const Pane& pane) override { callback_(pane); }

 private:
  std::function<void(const Pane&)> callback_;
};

}  // namespace

Monitor::Monitor(const Surroundings& around, Scaling scaling)
    : config_(around.config),
      services_(around.services),
      scaling_(std::move(scaling)),
      panes_(config_, scaling_, services_) {
  for (const ScaledTag& tag : scaling_.tags) {
    if (!tag.sentinels.empty()) with_sentinels_.push_back(&tag);
  }
  const StageContext context{around.settings,   config_,        scaling_,           states_,
                             services_.kernels, around.results, services_.operated, services_.crew};
  for (const StageType& type : standing_stages()) stages_.emplace_back(type.name, type.make(context));
  for (const StageType* type : chosen_stages(around.settings)) stages_.emplace_back(type->name, type->make(context));
}

std::unique_ptr<Monitor> Monitor::fit(const Surroundings& around, Scaling scaling, const BaselineRows& rows,
                                      std::int64_t end) {
  auto monitor = std::make_unique<Monitor>(around, std::move(scaling));
  monitor->learn(rows, end);
  return monitor;
}

void Monitor::learn(const BaselineRows& rows, std::int64_t end) {
  TrainingCollector collector(rows, config_, std::ssize(scaling_.tags));
  PaneCallback students([&](const Pane& pane) {
    collector.add(pane);
    for (const auto& [name, stage] : stages_) stage->study(pane);
  });
  panes_.advance_to(rows.first(), students);
  rows.replay([&](std::int64_t slot, std::span<const double> row) { panes_.add({slot, row}, students); });
  panes_.advance_to(end, students);
  Training training = collector.take();
  FoundStates found = find_states(training, config_);
  training.states = std::move(found.states);

  report_ = report_on(rows, end, scaling_, training, config_);
  for (const auto& state : report_.states()) states_.push_back(state.name());
  if (found.fell_back) {
    report_.add_warnings(
        "The baseline's operating states were each seen too briefly, so they are treated as one, "
        "which is less sensitive. Use a longer baseline or a shorter window.");
  }
  for (const auto& [name, stage] : stages_) stage->fit(training, rows, report_);
  if (services_.operated) training_ = services_.spools.put(pack(kTrainingFormat, training));
}

void Monitor::end_at(std::int64_t slot) {
  panes_.advance_to(slot, *this);
  drain();
}

void Monitor::restart(const TagIndex& tags) {
  for (auto* list : {&scaling_.tags, &scaling_.flat, &scaling_.unwatched}) {
    for (ScaledTag& tag : *list) tag.column = tags.column_of(tag.name);
  }
  panes_.restart();
}

void Monitor::calibrate(const std::string& file, const BaselineRows& rows, const TagIndex& tags) {
  Calibration calibration{file, rows, scaling_.tags};
  // The file may have been read before the stream knew its tags.
  std::vector<std::string> known(scaling_.tags.size());
  std::ranges::transform(scaling_.tags, known.begin(), &Tag::name);
  const std::vector<std::string> given = tags.names();
  const std::vector<std::string> spelled = spelled_as(known, given);
  for (ScaledTag& tag : calibration.tags) {
    const auto found = std::ranges::find(spelled, tag.name);
    tag.column = tags.column_of(found == spelled.end() ? tag.name : given[found - spelled.begin()]);
  }
  for (const auto& [name, stage] : stages_) stage->calibrate(calibration, report_);
}

std::optional<Index> Monitor::find_state(const std::string& name) const {
  const auto found = std::ranges::find(states_, lower_case(name), lower_case);
  return found == states_.end() ? std::nullopt : std::optional(found - states_.begin());
}

Proposal Monitor::propose(const std::string& state) const {
  const auto known = find_state(state);
  if (state.empty() || state.size() > kLongestStateName || trim(state) != state) {
    throw InputError(fmt::format("give the state a name of up to {} bytes, such as winter", kLongestStateName));
  }
  if (!known && states_.size() >= kMostStates) {
    throw InputError(fmt::format("the model has {} states, and takes no more; relearn instead", kMostStates));
  }
  for (const auto& [name, stage] : stages_) {
    if (auto proposal = stage->propose(known)) return std::move(*proposal);
  }
  if (!known) throw InputError("the plant has not been in an unknown state lately, so there is nothing to accept");
  throw InputError(fmt::format(
      "{} is a known state, and {}; give a new state another name", states_[*known],
      report_.states(static_cast<int>(*known)).monitored() ? "needs no more data" : "has not been seen again"));
}

std::string Monitor::accept(TimePoint time, const std::string& state) {
  const Proposal proposal = propose(state);
  Training training;
  unpack(kTrainingFormat, services_.spools.get(training_), training);
  const Index index = find_state(state).value_or(std::ssize(states_));
  if (index == std::ssize(states_)) {
    states_.push_back(state);
    report_.add_states()->set_name(state);
  }
  training.extend(index, proposal.panes);
  count_rows(report_, training);
  for (const auto& [name, stage] : stages_) stage->refit({proposal.start, time}, training, report_);
  training_ = services_.spools.put(pack(kTrainingFormat, training));
  if (report_.states(static_cast<int>(index)).monitored())
    return states_[index] + " is now a known state, and is monitored";
  return fmt::format(
      "{} is now a known state, but is not monitored yet: that takes about {} in it. Accept it again "
      "under this name by then",
      states_[index], config_.span_of(Presence::windows_needed(config_.panes) * config_.hop));
}

std::string Monitor::rezero(TimePoint time, const std::string& tag) {
  const auto measurement = find_tag(scaling_.tags, tag);
  const auto flat = find_tag(scaling_.flat, tag);
  if (!config_.watches(tag) || (!measurement && !flat)) {
    std::vector<std::string> names(scaling_.tags.size());
    std::ranges::transform(scaling_.tags, names.begin(), &Tag::name);
    throw InputError(fmt::format("the model watches no measurement or flat tag '{}'; the nearest measurement is '{}'",
                                 printable(tag), nearest(tag, names)));
  }
  for (const auto& [name, stage] : stages_) stage->set_aside(time, tag, "being given a new zero point");
  if (flat) {
    ScaledTag& level = scaling_.flat[*flat];
    level.median = panes_.rezero_flat(*flat);
    return fmt::format("{} is now expected to stay at {}", tag, exact_amount(level.median, level.unit));
  }
  for (const auto& [name, stage] : stages_) stage->rezero(*measurement);
  return fmt::format("{} is not judged for the next {}, while its new zero point is measured against the other tags",
                     tag, config_.span_of(config_.window() + config_.hop));
}

void Monitor::drop_unwatched_tags(TimePoint time) {
  for (const v1::LearnedTag& tag : report_.tags()) {
    if (config_.watches(tag.name())) continue;
    for (const auto& [name, stage] : stages_) stage->set_aside(time, tag.name(), "no longer watched");
  }
}

void Monitor::expect_same_plant(const Scaling& other) const {
  const auto is_known = [&](const Tag& tag) { return find_tag(scaling_.tags, tag.name).has_value(); };
  if (std::ranges::any_of(other.tags, is_known)) return;
  throw InputError(
      fmt::format("the file has none of the stream's measurements: it has {}, and the stream {}. Check "
                  "the file, or relearn from live data",
                  other.tags[0].name, scaling_.tags[0].name));
}

void Monitor::describe(v1::ModelStatus& status) const {
  *status.mutable_baseline() = report_;
  for (const v1::LearnedTag& tag : report_.tags()) {
    if (!config_.watches(tag.name())) status.add_dropped_tags(tag.name());
  }
  for (const auto& [name, stage] : stages_) stage->describe(status);
}

void Monitor::on_rows(const RowBlock& rows) {
  for (const auto& [name, stage] : stages_) {
    const InStage timed(services_.observer, name);
    stage->on_rows(rows);
  }
}

void Monitor::on_pane(const Pane& pane) {
  for (const auto& [name, stage] : stages_) {
    const InStage timed(services_.observer, name);
    stage->on_pane(pane);
  }
  if (services_.recall != Recall::kNone && pane.rows() > 0) note_states(pane);
}

void Monitor::note_states(const Pane& pane) {
  std::vector<double> shares;
  for (const auto& [name, stage] : stages_) {
    // Only drift tells the states that are alike apart, and knows when the plant is in none.
    if (shares.empty() || name == "drift") shares = stage->rows_by_state();
  }
  const double rows = std::reduce(shares.begin(), shares.end());
  if (rows <= 0) return;
  for (double& share : shares) share /= rows;
  state_shares_.add(pane.end - config_.hop * config_.interval / 2, shares, kPanesPerTier);
}

void Monitor::describe_states(const Period& period, v1::View& view) const {
  const Thinned::Buckets panes = state_shares_.within(period);
  const Plotted plotted(panes, config_.hop * config_.interval / 4);
  for (std::size_t column = 0; column <= states_.size() && !panes.empty(); ++column) {
    v1::Series& series = *view.add_states();
    if (column > 0) series.set_name(states_[column - 1]);
    plotted.describe(column, series);
    series.clear_low();
    series.clear_high();
  }
}

std::vector<Normal> Monitor::normals(std::string_view stage) const {
  const auto chosen = std::ranges::find(stages_, stage, [](const auto& entry) { return entry.first; });
  if (chosen != stages_.end()) return chosen->second->normals();
  for (const auto& [name, other] : stages_) {
    if (auto normals = other->normals(); !normals.empty()) return normals;
  }
  return {};
}

void Monitor::save_model(Packer& packer) const {
  std::map<std::string, Packer::Inner> stages;
  for (const auto& each : stages_) stages.emplace(each.first, packer.inner([&] { each.second->save_model(packer); }));
  packer.add(kModelFormat, scaling_, states_, report_, training_, stages);
}

std::string Monitor::model() const {
  Packer packer;
  save_model(packer);
  return packer.take();
}

std::unique_ptr<Monitor> Monitor::adopt(const Surroundings& around, const std::string& model) {
  Scaling scaling;
  unpack(kModelFormat, model, scaling);
  auto monitor = std::make_unique<Monitor>(around, scaling);
  ByStage stages;
  unpack(kModelFormat, model, scaling, monitor->states_, monitor->report_, monitor->training_, stages);
  for (const auto& [name, stage] : monitor->stages_) stage->adopt(stages[std::string(name)]);
  return monitor;
}

void Monitor::save(Packer& packer) {
  std::map<std::string, Packer::Inner> stages;
  for (const auto& each : stages_) stages.emplace(each.first, packer.inner([&] { each.second->save(packer); }));
  packer.add(kFormat, packer.inner([&] { save_model(packer); }), panes_.save(), stages, state_shares_);
}

std::unique_ptr<Monitor> Monitor::restore(const Surroundings& around, const std::string& state) {
  std::string model;
  std::string panes;
  ByStage stages;
  Thinned state_shares;
  unpack(kFormat, state, model, panes, stages, state_shares);
  auto monitor = adopt(around, model);
  monitor->state_shares_ = std::move(state_shares);
  monitor->panes_.restore(panes);
  for (const auto& [name, stage] : monitor->stages_) stage->restore(stages[std::string(name)]);
  return monitor;
}

}  // namespace millwatch::sensors
