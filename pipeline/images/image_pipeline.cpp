#include "pipeline/images/image_pipeline.hpp"

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/core/upload.hpp"
#include "pipeline/images/camera_watch.hpp"
#include "pipeline/images/last_picture.hpp"
#include "pipeline/images/size_window.hpp"

namespace millwatch::images {
namespace {

constexpr StateFormat kFormat{"image stream", 1};
/// Times `min_particles`. A live baseline goes on until it has them.
constexpr std::uint64_t kBaselineParticles = 5;

/// A baseline that comes from files, with times of its own.
struct GivenBaseline {
  GivenBaseline(const ImageConfig& config, Measurer& measurer)
      : intake(config, measurer, counts,
               {[](const SeenFrame&) {}, [this, &config](const Pane& pane) { model.learn(pane, config); },
                [this, &config] { return model.lighting(config); }}) {}

  RowCounts counts;
  FrameIntake intake;
  SizeModel model;
  UploadProgress upload;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(counts, intake, model, upload);
  }
};

class ImagePipeline final : public Pipeline {
 public:
  ImagePipeline(const Settings& settings, const Services& services, Results& results)
      : config_(settings),
        observer_(services.observer),
        results_(results),
        measurer_(config_, services),
        live_(config_, measurer_, results.rows,
              {[this](const SeenFrame& frame) { on_frame(frame); }, [this](const Pane& pane) { on_pane(pane); },
               [this] { return (lesson_ && new_light_ ? lesson_ : model_)->lighting(config_); }}),
        camera_(config_, results.alarms),
        window_(config_, results),
        keeps_picture_(services.recall != Recall::kNone) {}

  void push(const Message& message) override {
    const InStage timed(observer_, "sizes");
    (pushes_are_given_ ? given_->intake : live_).push(message);
    // In a backlog, one frame of each batch will do.
    if (keeps_picture_ && !pushes_are_given_ && (!measurer_.is_ahead() || message.header.images().count() > 1))
      picture_.keep(message, live_.last_measured());
  }

  void flush() override { (pushes_are_given_ ? given_->intake : live_).flush(); }

  void begin_baseline() override {
    given_.emplace(config_, measurer_);
    pushes_are_given_ = true;
  }

  void end_baseline() override {
    pushes_are_given_ = false;
    learn_given("");
  }

  std::string operate(const v1::Command& command) override {
    const v1::Action& action = command.action();
    switch (action.verb()) {
      case v1::Action::RELEARN:
        return command.has_upload() ? upload(command) : relearn(action.who());
      case v1::Action::CANCEL_RELEARN:
        return cancel_relearn();
      case v1::Action::ROLLBACK:
        return roll_back();
      default:
        throw InputError("a camera has no states to accept and no tags to rezero; relearn its baseline instead");
    }
  }

  void follow_settings() override {
    if (model_) window_.follow_settings(now());
  }

  v1::ModelStatus model() const override {
    v1::ModelStatus status;
    if (lesson_) {
      status.set_progress(learned());
      status.set_outlook(outlook());
    }
    if (model_) *status.mutable_baseline() = model_->report(config_);
    for (const auto& [change, model] : earlier_) status.add_changes(change);
    return status;
  }

  Drawing view(const v1::ViewRequest& /*request*/, const Period& /*period*/, v1::View& view) override {
    *view.mutable_model() = model();
    view.set_window_seconds(to_seconds(config_.window()));
    picture_.describe(measurer_.sizer(), config_, view);
    return {};
  }

  Duration time_to_find(v1::Alarm::Kind /*kind*/) const override { return config_.span_of(std::max(config_.panes, 5)); }

  Progress progress() const override {
    Progress progress{.time = live_.newest(), .steps = live_.steps(), .learned = model_ ? 1 : learned()};
    if (const auto next = live_.earliest_to_come()) progress.judged = *next - Duration{1};
    return progress;
  }

  std::string shortfall() const override { return results_.rows.processed == 0 ? "there is no frame" : ""; }
  Duration patience() const override { return std::max<Duration>(10 * config_.interval, std::chrono::minutes{1}); }

  void save(Packer& packer) override {
    packer.add(kFormat, live_, camera_, window_, lesson_, new_light_, relearner_, model_, earlier_,
               given_ ? pack(kFormat, *given_) : "");
  }

  void restore(const std::string& state) override {
    std::string given;
    unpack(kFormat, state, live_, camera_, window_, lesson_, new_light_, relearner_, model_, earlier_, given);
    if (!given.empty()) unpack(kFormat, given, given_.emplace(config_, measurer_));
  }

 private:
  /// The end of the data so far, which is when a command takes effect.
  TimePoint now() const { return live_.earliest_to_come().value_or(model_->end()); }
  std::uint64_t particles_to_learn() const { return kBaselineParticles * config_.min_particles; }

  double learned() const {
    return std::min(static_cast<double>(lesson_->panes()) / static_cast<double>(config_.baseline_panes),
                    static_cast<double>(lesson_->pool().sizes.count()) / static_cast<double>(particles_to_learn()));
  }

  std::string outlook() const {
    const std::int64_t panes = config_.baseline_panes - lesson_->panes();
    if (panes > 0) return fmt::format("It takes another {} of usable frames", format_duration(config_.span_of(panes)));
    return fmt::format("It takes {} particles, and has {}", particles_to_learn(), lesson_->pool().sizes.count());
  }

  void on_frame(const SeenFrame& frame) {
    *results_.events.add(frame.time).mutable_frame() = frame.describe(config_);
    camera_.see(frame, live_.spots());
    if (keeps_picture_) picture_.see(frame);
  }

  void on_pane(const Pane& pane) {
    window_.add(pane, live_.spots().stuck().size(), model_ ? &*model_ : nullptr);
    if (!lesson_) return;
    lesson_->learn(pane, config_);
    if (learned() >= 1) install(*lesson_, relearner_, pane.end);
  }

  void install(SizeModel model, const std::string& who, std::optional<TimePoint> time = std::nullopt) {
    model.finish();
    if (model_) earlier_.emplace_front("the relearning by " + who, *std::move(model_));
    if (earlier_.size() > kMostEarlierModels) earlier_.pop_back();
    model_ = std::move(model);
    lesson_.reset();
    given_.reset();
    announce(time.value_or(now()), "A baseline has been learned");
  }

  void announce(TimePoint time, const std::string& why) {
    *results_.events.add(time).mutable_baseline() = model_->report(config_);
    window_.forget_model(time, why);
  }

  void learn_given(const std::string& who) {
    given_->intake.flush(true);
    if (const std::uint64_t particles = given_->model.pool().sizes.count(); particles < config_.min_particles) {
      throw InputError(fmt::format(
          "the baseline has {} in {}, and needs {}; dark, saturated and repeated frames do not count",
          count_of(particles, "particle"), count_of(given_->counts.received, "frame"), config_.min_particles));
    }
    install(given_->model, who);
  }

  std::string relearn(const std::string& who) {
    lesson_.emplace();
    new_light_ = !model_ || camera_.doubts_the_light();
    given_.reset();
    relearner_ = who;
    return fmt::format("Learning from the frames to come, which must be normal. {}{}", outlook(),
                       model_ ? ". The present model works until then" : "");
  }

  std::string cancel_relearn() {
    if (!model_) throw InputError("the stream has no model yet. " + outlook());
    if (!lesson_ && !given_) throw InputError("the stream is not relearning");
    lesson_.reset();
    given_.reset();
    return "Relearning is called off, and the present model stays";
  }

  /// A part that is refused ends the upload.
  std::string upload(const v1::Command& command) {
    const v1::Upload& part = command.upload();
    if (part.part() == 0) given_.emplace(config_, measurer_);
    count_part(part, given_ ? &given_->upload : nullptr);
    try {
      if (!part.last()) {
        given_->intake.push({part.header(), std::as_bytes(std::span(part.frame()))});
        return "";
      }
      learn_given(command.action().who());
    } catch (const InputError&) {
      given_.reset();
      throw;
    }
    return fmt::format("A new model is in use, learned from {}", count_of(model_->pool().usable, "frame"));
  }

  std::string roll_back() {
    if (earlier_.empty()) throw InputError("there is no earlier model to go back to");
    std::string change;
    std::tie(change, model_) = std::move(earlier_.front());
    earlier_.pop_front();
    announce(now(), "The model was rolled back, and judges anew");
    return "Undid " + change;
  }

  ImageConfig config_;
  StageObserver& observer_;
  Results& results_;
  Measurer measurer_;
  FrameIntake live_;
  CameraWatch camera_;
  SizeWindow window_;
  bool keeps_picture_;
  LastPicture picture_;
  /// What is being learned from live frames, and who asked for that. There is this or a model, or both.
  std::optional<SizeModel> lesson_{std::in_place};
  std::string relearner_;
  /// Whether the lesson sets the normal lighting. Light that has changed for good must not keep it from being learned.
  bool new_light_ = true;
  std::optional<SizeModel> model_;
  /// Newest first, each with what replaced it.
  std::deque<std::tuple<std::string, SizeModel>> earlier_;
  std::optional<GivenBaseline> given_;
  /// Between begin_baseline() and end_baseline().
  bool pushes_are_given_ = false;
};

void check(const Settings& settings) { const ImageConfig config(settings); }

std::string shape(const Settings& settings) {
  const ImageConfig config(settings);
  return fmt::format("kind images, method {}, min_area {}, window {}, hop {}", settings.text(kMethod),
                     config.recipe.min_area, format_duration(config.window()), format_duration(config.hop));
}

std::unique_ptr<Pipeline> make(const Settings& settings, const Services& services, Results& results) {
  return std::make_unique<ImagePipeline>(settings, services, results);
}

}  // namespace

StreamKind stream_kind() { return {"images", image_schema, check, shape, SizeWindow::trend_names, make}; }

}  // namespace millwatch::images
