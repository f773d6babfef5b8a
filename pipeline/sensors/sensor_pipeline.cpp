#include "pipeline/sensors/sensor_pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "millwatch/v1/views.pb.h"
#include "pipeline/alarms/limit_watch.hpp"
#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/baseline/lesson.hpp"
#include "pipeline/sensors/faults/fault_settings.hpp"
#include "pipeline/sensors/model_history.hpp"
#include "pipeline/sensors/monitor.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"
#include "pipeline/sensors/sensor_view.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"sensor stream", 1};
const std::string kUnlearnedKey = "baseline";
constexpr std::int64_t kRowsAroundFault = 40;

/// Whatever the order of the columns.
std::uint64_t checksum(const BaselineRows& rows) {
  std::uint64_t sum = 0;
  rows.replay([&](std::int64_t /*slot*/, std::span<const double> row) {
    for (const double value : row) sum += std::isnan(value) ? 0 : std::bit_cast<std::uint64_t>(value);
  });
  return sum;
}

class SensorPipeline final : public Pipeline {
 public:
  SensorPipeline(const Settings& settings, const Services& services, Results& results)
      : settings_(settings),
        config_(settings),
        services_(services),
        results_(results),
        tags_(config_),
        live_(config_, tags_, results.rows, [this](auto slot, const auto& row) { on_row(slot, row); }),
        lesson_(settings, config_, services.spools),
        history_(services.spools),
        inputs_(settings, config_, tags_, services) {}

  void push(const Message& message) override {
    const InStage timed(services_.observer, "grid");
    const bool only_monitors = monitor_ && !learning_ && pushed_to_ == nullptr;
    intake().push(message, only_monitors ? [this](const RowRun& rows) { on_run(rows); } : Intake::RunSink());
    if (monitor_) monitor_->drain();
  }

  void flush() override {
    intake().flush();
    if (monitor_) monitor_->drain();
  }

  void begin_baseline() override {
    begin_given();
    pushed_to_ = &given_;
  }

  void end_baseline() override {
    learn_given("");
    pushed_to_ = nullptr;
  }

  void begin_calibration() override {
    drop(calibration_);
    calibration_.emplace(settings_, config_, tags_, services_.spools);
    pushed_to_ = &calibration_;
  }

  void end_calibration(const std::string& file) override {
    calibration_->intake.flush();
    pushed_to_ = nullptr;
    calibration_file_ = file;
    // The file that an earlier model has had may come by another path, as when the daemon is started elsewhere.
    const std::uint64_t sum = checksum(calibration_->lesson.rows());
    const bool known = std::exchange(calibration_sum_, sum) == sum;
    if (!monitor_) return;
    if (known) return drop(calibration_);
    calibrate();
    announce(now());
  }

  std::string calibration() const override { return calibration_file_; }

  void propose(const v1::Selection& selection) override {
    *results_.events.add(time_of(selection.time())).mutable_selection() = selection_.emplace(selection);
  }

  std::string operate(const v1::Command& command) override {
    const v1::Action& action = command.action();
    if (action.verb() == v1::Action::RELEARN) return command.has_upload() ? upload(command) : relearn(action);
    if (!monitor_) throw InputError("the stream has no model yet. " + lesson_.outlook());
    if (action.verb() == v1::Action::CANCEL_RELEARN) return cancel_relearn();
    if (action.verb() == v1::Action::ROLLBACK) return roll_back();
    if (command.preview()) return monitor_->preview(action.target());

    const bool accept = action.verb() == v1::Action::ACCEPT;
    const std::string model = monitor_->model();
    const SpoolId training = monitor_->training();
    const double zero = accept ? 0 : zero_of(action.target(), monitor_->scaling(), this->model());
    const InStage timed(services_.observer, "fit");
    std::string outcome = accept ? monitor_->accept(now(), action.target()) : monitor_->rezero(now(), action.target());
    history_.push(fmt::format("the {} of {} by {}", accept ? "acceptance" : "rezero", action.target(), action.who()),
                  model, training);
    accept ? announce(now()) : inputs_.note_rezero(now(), action.target(), zero);
    return outcome;
  }

  void follow_settings() override {
    if (monitor_) monitor_->drop_unwatched_tags(now());
  }

  v1::ModelStatus model() const override {
    v1::ModelStatus status;
    if (learning_) {
      status.set_progress(lesson_.progress());
      status.set_outlook(lesson_.outlook());
    }
    if (selection_) *status.mutable_selection() = *selection_;
    if (!monitor_) return status;
    monitor_->describe(status);
    std::unordered_set<std::string_view> learned;
    for (const v1::LearnedTag& tag : status.baseline().tags()) learned.insert(tag.name());
    std::set<std::string> unknown = tags_.newcomers();
    std::erase_if(unknown, [&](const std::string& name) { return learned.contains(name); });
    for (const Tag& tag : tags_.tags()) {
      if (!learned.contains(tag.name)) unknown.insert(tag.name);
    }
    for (const std::string& name : unknown) {
      if (config_.watches(name)) status.add_new_tags(name);
    }
    for (const ModelHistory::Earlier& earlier : history_.models()) status.add_changes(earlier.change);
    return status;
  }

  Drawing view(const v1::ViewRequest& request, const Period& period, v1::View& view) override {
    *view.mutable_model() = model();
    view.set_window_seconds(to_seconds(config_.window() * config_.interval));
    return view_sensors(request, period, tags_, inputs_, monitor_.get(), view);
  }

  Duration time_to_find(v1::Alarm::Kind kind) const override {
    return (kind == v1::Alarm::FAULT ? kRowsAroundFault : config_.window()) * config_.interval;
  }

  Progress progress() const override {
    const Grid& grid = live_.grid();
    Progress progress{.steps = grid.slots_opened(), .learned = monitor_ ? 1 : lesson_.progress()};
    if (grid.newest()) progress.time = config_.time_of(*grid.newest());
    if (grid.last_filled()) progress.judged = config_.time_of(*grid.last_filled());
    if (const auto end = monitor_ ? monitor_->end_of_hop() : std::nullopt) progress.due = config_.time_of(*end);
    return progress;
  }

  std::string shortfall() const override {
    if (!monitor_) return lesson_.shortfall();
    const bool by_row = std::ranges::count(chosen_stages(settings_), "faults", &StageType::name) > 0;
    if (live_span_ >= (by_row ? 1 : config_.window())) return "";
    return fmt::format("there are {} rows after the baseline, and it takes a window of {} rows ({}) to judge them",
                       live_span_, config_.window(), config_.span_of(config_.window()));
  }

  Duration patience() const override { return std::max<Duration>(10 * config_.interval, std::chrono::minutes{1}); }

  void save(Packer& packer) override {
    const auto monitor = packer.inner([&] {
      if (monitor_) monitor_->save(packer);
    });
    packer.add(kFormat, tags_, live_, learning_, lesson_, relearner_, history_, live_start_, live_span_,
               pack_lesson(given_), pack_lesson(calibration_), calibration_file_, calibration_sum_, selection_, inputs_,
               monitor);
  }

  void restore(const std::string& state) override {
    std::string given;
    std::string calibration;
    std::string monitor;
    unpack(kFormat, state, tags_, live_, learning_, lesson_, relearner_, history_, live_start_, live_span_, given,
           calibration, calibration_file_, calibration_sum_, selection_, inputs_, monitor);
    unpack_lesson(given, given_);
    unpack_lesson(calibration, calibration_);
    monitor_ = monitor.empty() ? nullptr : Monitor::restore(surroundings(), monitor);
  }

 private:
  using Given = std::optional<GivenLesson>;

  static std::string pack_lesson(const Given& given) { return given ? pack(kFormat, *given) : ""; }
  void unpack_lesson(const std::string& state, Given& given) {
    if (!state.empty()) unpack(kFormat, state, given.emplace(settings_, config_, tags_, services_.spools));
  }
  static void drop(Given& given) {
    if (given) given->lesson.clear();
    given.reset();
  }

  Intake& intake() { return pushed_to_ != nullptr ? (*pushed_to_)->intake : live_; }
  Monitor::Surroundings surroundings() { return {settings_, config_, services_, results_}; }

  /// The end of the data so far, which is when a command takes effect.
  TimePoint now() const {
    const auto last = live_.grid().last_filled();
    return last ? config_.time_of(*last + 1) : time_of(monitor_->report().end());
  }

  void judge(const RowRun& rows, bool suppressed) {
    if (!live_start_) live_start_ = rows.slot();
    live_span_ = rows.slot() + std::ssize(rows) - *live_start_;
    suppressed ? monitor_->add_suppressed(rows) : monitor_->add(rows);
  }

  void on_run(const RowRun& rows) {
    const auto judge_all = [&] {
      judge(rows, false);
      monitor_->drain();
    };
    services_.crew.side_by_side(rows.size() * rows.width(), judge_all,
                                [&] { inputs_.add(rows, false, monitor_.get()); });
  }

  void on_row(std::int64_t slot, const RowScreen::Screened& row) {
    learn_if_due(slot);
    inputs_.add({slot, row.values}, row.suppressed, monitor_.get());
    if (monitor_) judge({slot, row.values}, row.suppressed);
    if (!learning_) return;
    lesson_.add(slot, row);
    if (lesson_.over_limit() && !lesson_.enough_rows()) return start_again(slot, lesson_.over_limit_text());
    learn_if_due(slot + 1);
  }

  void learn_if_due(std::int64_t next_slot) {
    const auto end = learning_ ? lesson_.end_before(next_slot) : std::nullopt;
    if (!end) return;
    try {
      const InStage timed(services_.observer, "fit");
      auto monitor = Monitor::fit(surroundings(), fit_scaling(lesson_.rows(), tags_, config_), lesson_.rows(), *end);
      lesson_.add_warnings(monitor->report(), *end, tags_, live_.screen());
      if (monitor_) monitor_->end_at(*end);
      install(std::move(monitor), config_.time_of(*end), relearner_);
    } catch (const InputError& error) {
      start_again(*end, error.what());
    }
  }

  void start_again(std::int64_t slot, const std::string& problem) {
    lesson_.clear();
    if (results_.alarms.active(kUnlearnedKey)) return;
    Finding finding{.kind = v1::Alarm::NOT_MONITORING, .message = "Learning starts again, as " + problem};
    if (monitor_) {
      monitor_->drain();
      finding.message += ". The old model goes on working";
      finding.priority = v1::Alarm::LOW;
    }
    results_.alarms.raise(config_.time_of(slot), kUnlearnedKey, std::move(finding));
  }

  void install(std::unique_ptr<Monitor> monitor, TimePoint time, const std::string& who) {
    if (monitor_) history_.push("the relearning by " + who, monitor_->model(), monitor_->training());
    monitor_ = std::move(monitor);
    inputs_.forget_rezeros();
    if (calibration_) calibrate();
    announce(time);
    results_.alarms.clear_all(time, "A baseline has been learned");
    stop_learning();
  }

  /// The file serves one model. After a relearn it would show the plant as it no longer is.
  void calibrate() {
    const InStage timed(services_.observer, "fit");
    monitor_->calibrate(calibration_file_, calibration_->lesson.rows(), calibration_->tags);
    drop(calibration_);
  }

  void announce(TimePoint time) { *results_.events.add(time).mutable_baseline() = monitor_->report(); }

  void stop_learning() {
    learning_ = false;
    tags_.set_open(false);
    lesson_.clear();
    drop(given_);
  }

  void begin_given() {
    drop(given_);
    given_.emplace(settings_, config_, tags_, services_.spools);
  }

  void learn_given(const std::string& who) {
    given_->intake.flush();
    const Lesson& lesson = given_->lesson;
    if (lesson.over_limit()) throw settings_.error(kBaselineLimit, lesson.over_limit_text());
    if (!lesson.enough_rows()) throw InputError(lesson.shortfall());
    const std::int64_t end = lesson.rows().last() + 1;
    const InStage timed(services_.observer, "fit");
    Scaling scaling = fit_scaling(lesson.rows(), given_->tags, config_);
    if (monitor_) monitor_->expect_same_plant(scaling);
    auto monitor = Monitor::fit(surroundings(), std::move(scaling), lesson.rows(), end);
    try {
      tags_.take_in(given_->tags);
    } catch (const InputError&) {
      if (services_.operated) services_.spools.drop(monitor->training());
      throw;
    }
    monitor->restart(tags_);
    lesson.add_warnings(monitor->report(), end, given_->tags, given_->intake.screen());
    const RowCounts& rows = given_->counts;
    if (const auto strays = rows.received - rows.processed - rows.dropped_for(Reason::kUnknownTag); strays > 0) {
      monitor->report().add_warnings(
          fmt::format("Left out {} of the baseline, far in time from all others.", count_of(strays, "row")));
    }
    install(std::move(monitor), config_.time_of(live_.grid().last_filled().value_or(end - 1) + 1), who);
  }

  std::string relearn(const v1::Action& action) {
    lesson_.clear();
    learning_ = true;
    tags_.set_open(true);
    relearner_ = action.who();
    drop(given_);
    return fmt::format("Learning from the next {} of data, which must be healthy{}", config_.span_of(config_.baseline),
                       monitor_ ? ". The present model works until then" : "");
  }

  std::string cancel_relearn() {
    if (!learning_ && !given_) throw InputError("the stream is not relearning");
    stop_learning();
    results_.alarms.clear(now(), kUnlearnedKey, "Relearning was called off");
    return "Relearning is called off, and the present model stays";
  }

  /// A part that is refused ends the upload.
  std::string upload(const v1::Command& command) {
    const v1::Upload& part = command.upload();
    if (part.part() == 0) begin_given();
    count_part(part, given_ ? &given_->upload : nullptr);
    try {
      if (!part.last()) {
        given_->intake.push({part.header(), std::as_bytes(std::span(part.frame()))});
        return "";
      }
      learn_given(command.action().who());
    } catch (const InputError&) {
      drop(given_);
      throw;
    }
    return fmt::format("A new model is in use, learned from {}", count_of(monitor_->report().rows(), "row"));
  }

  std::string roll_back() {
    if (history_.models().empty()) throw InputError("there is no earlier model to go back to");
    const ModelHistory::Earlier earlier = history_.models().front();
    const SpoolId replaced = monitor_->training();
    monitor_ = Monitor::adopt(surroundings(), services_.spools.get(earlier.model));
    history_.pop(replaced);
    announce(now());
    results_.alarms.clear_all(now(), "The model was rolled back, and judges anew");
    return fmt::format("Undid {}. The earlier model judges the data once it has a window ({}) of it", earlier.change,
                       config_.span_of(config_.window()));
  }

  Settings settings_;
  SensorConfig config_;
  Services services_;
  Results& results_;
  TagIndex tags_;
  Intake live_;
  /// Whether live rows go to the lesson, and who asked for that.
  bool learning_ = true;
  Lesson lesson_;
  std::string relearner_;
  Given given_;
  /// Until there is a model to calibrate.
  Given calibration_;
  std::string calibration_file_;
  std::optional<std::uint64_t> calibration_sum_;
  /// One of those two, while its file is being read.
  Given* pushed_to_ = nullptr;
  std::optional<v1::Selection> selection_;
  std::unique_ptr<Monitor> monitor_;
  ModelHistory history_;
  InputHistory inputs_;
  /// The slots that a monitor has had.
  std::optional<std::int64_t> live_start_;
  std::int64_t live_span_ = 0;
};

Schema schema() {
  Schema all{&kInterval,        &kWindow,        &kHop,          &kBaseline,    &kBaselineExclude,
             &kBaselineLimit,   &kTags,          &kExclude,      &kRoles,       &kBadValues,
             &kValidRange,      &kSuppressWhen,  &kSettlingTime, &kLateness,    &kStaleAfter,
             &kStaleAlarmAfter, &kMicroClusters, &kStages,       &kInputHistory};
  for (const StageType& type : stage_types()) all.insert(all.end(), type.settings.begin(), type.settings.end());
  std::ranges::copy(selection::schema(), std::back_inserter(all));
  return all;
}

void check(const Settings& settings) {
  const SensorConfig config(settings);
  const auto stages = chosen_stages(settings);
  if (settings.has(faults::kCalibration) && std::ranges::count(stages, "faults", &StageType::name) == 0) {
    throw settings.error(faults::kCalibration, "faults.calibration is for the stage faults; add that to stages");
  }
  for (const auto& [name, words, where] : settings.named(kLimits)) {
    const std::string trend = name.substr(0, name.find('/'));
    const auto refuse = [&](const std::string& need) {
      return InputError(fmt::format("{}: limits names '{}', which would never come; it needs {}", where, trend, need));
    };
    for (const StageType& type : stage_types()) {
      if (std::ranges::count(type.trends, trend) > 0 && std::ranges::count(stages, &type) == 0) {
        throw refuse(fmt::format("{} in stages", type.name));
      }
    }
    if ((trend == "t2" || trend == "q") && settings.text(faults::kMethod) != "pca") throw refuse("faults.method: pca");
    if (trend == "suppressed_share" && config.rules.conditions().empty()) throw refuse("suppress_when");
  }
}

std::string shape(const Settings& settings) {
  const SensorConfig config(settings);
  std::vector<std::string_view> stages;
  for (const StageType* type : chosen_stages(settings)) stages.push_back(type->name);
  return fmt::format("kind sensors, interval {}, window {}, hop {}, micro_clusters {}, stages {}", config.span_of(1),
                     config.span_of(config.window()), config.span_of(config.hop), config.micro_clusters,
                     fmt::join(stages, "+"));
}

std::unique_ptr<Pipeline> make(const Settings& settings, const Services& services, Results& results) {
  return std::make_unique<SensorPipeline>(settings, services, results);
}

}  // namespace

StreamKind stream_kind() { return {"sensors", schema, check, shape, trend_names, make}; }

}  // namespace millwatch::sensors
