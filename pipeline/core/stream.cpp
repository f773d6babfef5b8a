#include "pipeline/core/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cereal/types/utility.hpp>

#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr StateFormat kFormat{"stream", 1};

void check_text(const std::string& text, std::string_view what, std::size_t most) {
  if (is_printable(text, most)) return;
  throw InputError(fmt::format("{} is unusable; use up to {} bytes and no control characters", what, most));
}

void check_action(const v1::Action& action) {
  if (trim(action.who()).empty()) throw InputError("a command must say who gives it");
  check_text(action.who(), "the name of who gives the command", 256);
  check_text(action.why(), "the reason", 1000);
  check_text(action.target(), "the target", 512);
}

}  // namespace

Stream::Stream(std::string name, const StreamKind& kind, const Settings& settings, const Services& services)
    : crew_(services.crew),
      kind_(kind.name),
      trends_(kind.trends()),
      results_(name),
      pipeline_(kind.make(settings, services, results_)),
      limits_(settings, trends_, board_),
      silence_(settings, *pipeline_, results_.rows, board_),
      desk_(std::move(name), settings),
      digest_(services.recall),
      takes_excerpts_(services.recall == Recall::kConsole) {}

Schema Stream::alarm_schema() {
  return {&kShadow, &kPriority, &kGuidance,    &kOnDelay,        &kOffDelay,
          &kLimits, &kDeadband, &kSilentAfter, &kIncidentWindow, &kMaxShelve};
}

void Stream::check_alarm_settings(const StreamKind& kind, const Settings& settings) {
  Results unused("");
  const AlarmRules rules(settings);
  const LimitWatch limits(settings, kind.trends(), unused.alarms);
}

void Stream::push(const Message& message) {
  if (message.header.has_link()) {
    links_.hear(message);
  } else if (message.header.body_case() != v1::Header::BODY_NOT_SET) {
    pipeline_->push(message);
    silence_.fed_by(message.header.source());
  }
  if (message.header.flush()) pipeline_->flush();
  settle();
}

void Stream::tick(const Tick& now) {
  silence_.tick(now);
  if (links_.tick(now)) ++clock_steps_;
  if (const auto wait = pipeline_->pause_after(); wait && silence_.quiet_for(now) >= *wait) {
    pipeline_->pause();
    ++clock_steps_;
  }
  if (pipeline_->advance_clock(now)) ++clock_steps_;
  settle();
  desk_.advance_clock(now.wall);
}

std::string Stream::operate(const v1::Command& command, TimePoint now) {
  using v1::Action;
  Action action = command.action();
  check_action(action);
  const auto among = [&](auto... verbs) { return ((action.verb() == verbs) || ...); };
  const bool on_model =
      among(Action::RELEARN, Action::CANCEL_RELEARN, Action::ACCEPT, Action::REZERO, Action::ROLLBACK);
  if (command.preview() && !among(Action::ACCEPT)) throw InputError("only ACCEPT has a preview");
  action.set_message(on_model ? pipeline_->operate(command) : desk_.operate(command, now));
  // What is done to an alarm's state is in that alarm's own event.
  const bool unfinished = command.preview() || (command.has_upload() && !command.upload().last());
  if (on_model ? !unfinished : among(Action::MARK_TRUE, Action::MARK_NUISANCE)) record(action, now);
  return action.message();
}

void Stream::start(const Tick& now) {
  // What the desk has ended meanwhile must be found anew, and not be raised from memory.
  board_.clear_if(now.wall, "Its feed is watched anew", [&](const std::string& key, const Finding& finding) {
    return (finding.kind == v1::Alarm::STREAM_SILENT || finding.kind == v1::Alarm::LINK_LOST) && !desk_.knows(key);
  });
  silence_.restart(now);
  links_.restart(now);
  pipeline_->follow_settings();
  const TimePoint judged = pipeline_->progress().judged.value_or(now.wall);
  limits_.follow_settings(judged);
  follow_subjects(judged);
  settle();
  std::vector<v1::Alarm> findings = results_.alarms.standing();
  std::ranges::move(board_.standing(), std::back_inserter(findings));
  desk_.reconcile(findings, now.wall, judged);
}

void Stream::notice(const v1::Alarm& alarm, TimePoint time) {
  auto [key, finding] = own_trouble(alarm.kind(), alarm.message());
  if (!alarm.active()) {
    board_.clear(time, key, alarm.message());
  } else if (!board_.active(key)) {
    board_.raise(time, key, std::move(finding));
  }
  settle();
}

void Stream::record(const v1::Action& action, TimePoint time) {
  settle();
  *results_.events.add(time).mutable_action() = action;
  settle();
}

void Stream::follow_subjects(TimePoint time) {
  limits_.follow_subjects(time, [&](const std::string& subject) { return pipeline_->watches(subject); });
}

void Stream::settle() {
  for (v1::Event& event : results_.events.take()) {
    limits_.hear(event);
    digest_.hear(event);
    // A fleet counts its meters once a day.
    if (event.trend().name() == "meters") follow_subjects(time_of(event.time()));
    if (event.has_baseline()) {
      for (const std::string& problem : unmatched_in(event.baseline())) event.mutable_baseline()->add_warnings(problem);
    }
    desk_.hear(std::move(event));
    for (v1::Event& limit : results_.events.take()) desk_.hear(std::move(limit));
  }
  if (const auto judged = pipeline_->progress().judged) desk_.advance_data(*judged);
}

std::vector<std::string> Stream::unmatched_in(const v1::Baseline& baseline) const {
  std::vector<std::string> names = trends_;
  for (const v1::LearnedTag& tag : baseline.tags()) names.push_back(tag.name());
  std::vector<std::string> problems = desk_.rules().unmatched(names);
  std::ranges::move(limits_.unmatched(baseline), std::back_inserter(problems));
  return problems;
}

std::vector<std::string> Stream::unmatched_names() const {
  const v1::ModelStatus model = pipeline_->model();
  return model.has_baseline() ? unmatched_in(model.baseline()) : std::vector<std::string>();
}

std::vector<v1::Event> Stream::take_events() {
  settle();
  std::vector<v1::Event> events = desk_.take();
  for (const v1::Event& event : events) {
    if (takes_excerpts_ && event.has_alarm()) await_excerpt(event);
  }
  take_excerpt();
  return events;
}

std::string Stream::save(bool briefly) {
  keep_excerpt();
  Packer packer(2 * saved_bytes_);
  packer.add(kFormat, results_.alarms, results_.rows, board_, limits_, silence_, links_, desk_.state(), desk_.latest(),
             digest_, excerpts_,
             packer.inner([&] { briefly ? pipeline_->save_briefly(packer) : pipeline_->save(packer); }));
  std::string state = packer.take();
  saved_bytes_ = state.size();
  return state;
}

void Stream::restore(const std::string& state) {
  v1::stored::Desk desk;
  Cursor latest;
  std::string pipeline;
  unpack(kFormat, state, results_.alarms, results_.rows, board_, limits_, silence_, links_, desk, latest, digest_,
         excerpts_, pipeline);
  desk_.restore(desk, std::move(latest));
  pipeline_->restore(pipeline);
}

std::pair<std::string, Finding> own_trouble(v1::Alarm::Kind kind, std::string message) {
  Finding finding{.kind = kind, .message = std::move(message)};
  if (kind == v1::Alarm::STREAM_FAILED) return {"failed", finding};
  finding.incident = kind == v1::Alarm::GPU_FAILED ? "gpu" : "storage";
  return {finding.incident, finding};
}

}  // namespace millwatch
