#include "pipeline/acoustic/acoustic_pipeline.hpp"

#include "millwatch/v1/views.pb.h"
#include "pipeline/acoustic/admission.hpp"
#include "pipeline/acoustic/intake.hpp"
#include "pipeline/core/state.hpp"

namespace millwatch::acoustic {
namespace {

using namespace std::chrono_literals;

constexpr StateFormat kFormat{"acoustic stream", 1};
constexpr const char* kNoModel = "an acoustic stream learns no baseline: it judges events against those just before";

class AcousticPipeline final : public Pipeline {
 public:
  AcousticPipeline(const Settings& settings, const Services& services, Results& results)
      : config_(settings),
        observer_(services.observer),
        rows_(results.rows),
        scanner_(services.kernels.scanner()),
        examiner_(services.kernels.examiner()),
        timeline_(config_, services, results),
        waveform_(services.recall),
        intake_((config_.records ? record_intake : recording_intake)(
            {config_, *scanner_, *examiner_, observer_, timeline_, waveform_})),
        admission_(config_, results.rows, [this](const Waves& waves) { intake_->take(waves); }) {}

  void push(const Message& message) override {
    const InStage timed(observer_, "events");
    admission_.push(Waves::from(message, config_), message);
  }

  void flush() override {
    admission_.flush();
    pause();
  }

  // A pause ends a recording, so there it must be a real outage.
  std::optional<Duration> pause_after() const override {
    if (!intake_->is_waiting() && !timeline_.is_waiting()) return std::nullopt;
    return config_.records ? 10s : patience();
  }

  void pause() override {
    const InStage timed(observer_, "events");
    intake_->finish();
    timeline_.flush();
  }

  void begin_baseline() override { throw InputError(kNoModel); }
  std::string operate(const v1::Command& /*command*/) override { throw InputError(kNoModel); }
  void follow_settings() override { timeline_.follow_settings(); }
  bool watches(const std::string& subject) const override { return timeline_.watches(subject); }

  Drawing view(const v1::ViewRequest& /*request*/, const Period& /*period*/, v1::View& view) override {
    view.set_window_seconds(to_seconds(config_.window));
    describe_structure(config_.layout, view);
    waveform_.describe(config_, view);
    return {};
  }

  Duration time_to_find(v1::Alarm::Kind /*kind*/) const override { return config_.window / 2; }

  Progress progress() const override {
    Progress progress{.time = admission_.newest(), .steps = admission_.steps(), .learned = 1};
    if (timeline_.now()) progress.judged = *timeline_.now() - Duration{1};
    return progress;
  }

  std::string shortfall() const override { return rows_.processed == 0 ? "there are no samples" : ""; }
  Duration patience() const override { return config_.records ? Duration{1h} : 1min; }

  void save(Packer& packer) override { save_with(packer, timeline_.spectra()); }
  void save_briefly(Packer& packer) override { save_with(packer, {}); }

  void restore(const std::string& state) override {
    std::string intake;
    unpack(kFormat, state, admission_, intake, timeline_, waveform_, timeline_.spectra());
    intake_->restore(intake);
  }

 private:
  void save_with(Packer& packer, const Spectra& spectra) {
    packer.add(kFormat, admission_, intake_->save(), timeline_, waveform_, spectra);
  }

  AcousticConfig config_;
  StageObserver& observer_;
  const RowCounts& rows_;
  std::unique_ptr<Scanner> scanner_;
  std::unique_ptr<Examiner> examiner_;
  Timeline timeline_;
  LastWaveform waveform_;
  std::unique_ptr<Intake> intake_;
  Admission admission_;
};

void check(const Settings& settings) { const AcousticConfig config(settings); }

std::string shape(const Settings& settings) {
  const AcousticConfig config(settings);
  return fmt::format("kind acoustic, records {}, geometry {}, radius {:.6g}, spectra {}", config.records,
                     config.layout.sensors.empty() ? "none" : settings.text(kGeometry),
                     length_of(settings, kRadius).value_or(0), settings.text(kSpectra));
}

std::unique_ptr<Pipeline> make(const Settings& settings, const Services& services, Results& results) {
  return std::make_unique<AcousticPipeline>(settings, services, results);
}

}  // namespace

StreamKind stream_kind() { return {"acoustic", acoustic_schema, check, shape, Timeline::trend_names, make}; }

}  // namespace millwatch::acoustic
