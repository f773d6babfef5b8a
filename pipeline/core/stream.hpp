#pragma once

#include "pipeline/alarms/alarm_desk.hpp"
#include "pipeline/alarms/limit_watch.hpp"
#include "pipeline/alarms/link_watch.hpp"
#include "pipeline/alarms/silence_watch.hpp"
#include "pipeline/core/digest.hpp"
#include "pipeline/core/excerpts.hpp"

namespace millwatch {

/// A view as of the moment when it was asked for. It needs nothing of the stream, so any thread may finish it.
using Sketch = std::function<v1::View()>;

/// One stream of any kind, as `run`, `analyze` and the tests drive it: inputs in, numbered events out.
/// Take the events after each input.
class Stream {
 public:
  Stream(std::string name, const StreamKind& kind, const Settings& settings, const Services& services);

  /// The settings on alarms, which every kind of stream has.
  static Schema alarm_schema();
  /// Throws InputError if they will not do.
  static void check_alarm_settings(const StreamKind& kind, const Settings& settings);

  /// Throws Refused, having changed nothing, if the message is unusable.
  void push(const Message& message);
  /// Judges silence and pauses, and ends shelves. Call it after each message, and now and then between them.
  /// One between them changes nothing unless it changes revision().
  void tick(const Tick& now);
  std::uint64_t revision() const { return desk_.revision() + clock_steps_; }
  /// Says what came of it. Throws InputError if it cannot be done.
  std::string operate(const v1::Command& command, TimePoint now);
  /// The first input of a run, and after a change of settings.
  void start(const Tick& now);
  /// Raises or clears an alarm for trouble of the daemon's own.
  void notice(const v1::Alarm& alarm, TimePoint time);
  /// Puts something that was done to the stream in its history.
  void record(const v1::Action& action, TimePoint time);

  std::vector<v1::Event> take_events();
  /// For a console or a report. Changes nothing that is saved. Throws InputError.
  Sketch sketch(const v1::ViewRequest& request);
  v1::View view(const v1::ViewRequest& request);
  /// For time to spare: does a little of what a view or an alarm would have to wait for. False if nothing is left.
  bool work_ahead();
  /// What that view spans.
  Period period_of(const v1::ViewRequest& request) const;
  /// A sentence on each name in the alarm settings that the model does not know.
  std::vector<std::string> unmatched_names() const;
  const RowCounts& rows() const { return results_.rows; }
  Pipeline& pipeline() { return *pipeline_; }
  AlarmDesk& desk() { return desk_; }
  const AlarmDesk& desk() const { return desk_; }

  /// Take the events first.
  std::string save(bool briefly = false);
  void restore(const std::string& state);

 private:
  /// Passes what has been found on to the desk.
  void settle();
  void follow_subjects(TimePoint time);
  std::vector<std::string> unmatched_in(const v1::Baseline& baseline) const;
  void await_excerpt(const v1::Event& event);
  void take_excerpt();
  void keep_excerpt();

  const Crew& crew_;
  std::string_view kind_;
  std::vector<std::string> trends_;
  Results results_;
  std::unique_ptr<Pipeline> pipeline_;
  /// Of the findings that do not come from the model, and so outlast it.
  AlarmBoard board_{results_.events};
  LimitWatch limits_;
  SilenceWatch silence_;
  LinkWatch links_{board_};
  AlarmDesk desk_;
  Digest digest_;
  bool takes_excerpts_;
  Excerpts excerpts_;
  /// The crew draws the last excerpt, so that it holds up no event.
  struct Undrawn {
    v1::Event alarm;
    /// Empty if the drawing has failed.
    std::shared_ptr<std::string> excerpt;
    std::function<void()> finish;
  };
  std::optional<Undrawn> undrawn_;
  std::uint64_t clock_steps_ = 0;
  std::size_t saved_bytes_ = 0;
};

/// It raises or changes one, and so has evidence of its own.
bool is_news_of_alarm(const v1::Event& event);

/// The finding for trouble of the daemon's own, and the key that it stands under.
std::pair<std::string, Finding> own_trouble(v1::Alarm::Kind kind, std::string message);

}  // namespace millwatch
