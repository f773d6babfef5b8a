#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "millwatch/v1/commands.pb.h"
#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/core/backend.hpp"
#include "pipeline/core/crew.hpp"
#include "pipeline/core/drops.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/settings.hpp"
#include "pipeline/core/spools.hpp"

namespace millwatch {
namespace v1 {
class View;
class ViewRequest;
}  // namespace v1

class Packer;

/// Where a stream's stages put what they find.
struct Results {
  explicit Results(std::string stream) : events(std::move(stream)) {}
  Results(const Results&) = delete;

  EventLog events;
  AlarmBoard alarms{events};
  RowCounts rows;
};

/// Is told which part of a pipeline is at work, since a pipeline has no clock. Parts nest.
class StageObserver {
 public:
  virtual ~StageObserver() = default;
  virtual void enter(std::string_view /*stage*/) {}
  virtual void leave() {}
};

class InStage {
 public:
  InStage(StageObserver& observer, std::string_view stage) : observer_(observer) { observer_.enter(stage); }
  ~InStage() { observer_.leave(); }
  InStage(const InStage&) = delete;

 private:
  StageObserver& observer_;
};

/// Who will ask for views, and so how much has to be kept for them.
enum class Recall { kNone, kConsole, kReport };

/// All that a pipeline gets of the world outside. They outlive it.
struct Services {
  Kernels& kernels;
  Spools& spools;
  StageObserver& observer;
  /// False if no command will come, so that nothing has to be kept for one.
  bool operated = true;
  Recall recall = Recall::kConsole;
  const Crew& crew = kAlone;
};

struct Message {
  const v1::Header& header;
  /// The raw frame, at any alignment.
  std::span<const std::byte> frame;
  /// By the daemon's clock. Files have none.
  std::optional<TimePoint> arrival;
  /// Those that wait behind it, and stay where they are until they have been pushed, in this order. A pipeline may do
  /// work for them beforehand, if that changes no result.
  std::span<const Message> following;

  /// Data from after this has a wrong clock. A day leaves room for local times that are sent as if they were UTC.
  TimePoint latest_credible() const {
    return arrival ? std::min(*arrival + std::chrono::days{1}, kLatestTime) : kLatestTime;
  }
};

struct Progress {
  /// Of the newest data.
  std::optional<TimePoint> time;
  /// No event will come for this time or an earlier one.
  std::optional<TimePoint> judged;
  /// Results that take some work are due when the data has reached this time.
  std::optional<TimePoint> due;
  /// Grows whenever the data moves on in time.
  std::uint64_t steps = 0;
  /// From 0 to 1, which it reaches when monitoring starts.
  double learned = 0;
};

/// The slow part of a view. It needs nothing of the stream, so any thread may call it, at any later time.
using Drawing = std::function<void(v1::View&)>;

/// ROLLBACK can go back so far.
inline constexpr std::size_t kMostEarlierModels = 8;

/// The windows and stages of one stream. Its results depend on its inputs alone, and not on how they are cut.
class Pipeline {
 public:
  virtual ~Pipeline() = default;

  /// Throws Refused, having changed nothing, if the message is unusable.
  virtual void push(const Message& message) = 0;
  /// No more data will come for the times seen so far.
  virtual void flush() = 0;
  /// No more data will come at all.
  virtual void finish() { flush(); }
  /// For data that comes only when something happens, which must be judged without waiting for more: after this
  /// long without any, by the clock, pause() is called. None while nothing waits.
  virtual std::optional<Duration> pause_after() const { return std::nullopt; }
  virtual void pause() {}
  /// For a pipeline whose time goes on without data. False if it has changed nothing.
  virtual bool advance_clock(const Tick& /*now*/) { return false; }
  /// What comes until end_baseline() is the baseline, whatever its length and times.
  virtual void begin_baseline() = 0;
  /// Learns from it; later data may start at any time. Throws InputError if it will not do.
  virtual void end_baseline() {}
  /// The same for a healthy file that only sets limits: those of the model, or of the first one to be learned.
  virtual void begin_calibration() {}
  virtual void end_calibration(const std::string& /*file*/) {}
  /// The last such file, or "".
  virtual std::string calibration() const { return ""; }
  /// Publishes and remembers a search's result.
  virtual void propose(const v1::Selection& /*selection*/) {}

  /// Carries out RELEARN, CANCEL_RELEARN, ACCEPT, REZERO or ROLLBACK, and says what came of it.
  /// Throws InputError, having changed nothing but for ending an upload.
  virtual std::string operate(const v1::Command& command) = 0;
  /// The settings may have changed, though not the kind's shape(), since the state was saved.
  virtual void follow_settings() = 0;

  virtual v1::ModelStatus model() const { return {}; }
  /// Changes nothing that is saved. Throws InputError.
  virtual v1::Fleet meters(const v1::MeterRequest& /*request*/) { throw InputError("this stream has no meters"); }
  /// Adds what is particular to its kind, and returns the rest, if any. Changes nothing that is saved. Throws
  /// InputError.
  virtual Drawing view(const v1::ViewRequest& request, const Period& period, v1::View& view) = 0;
  /// Does a few milliseconds of what a later view or alarm would have to wait for, and changes no result. False if
  /// nothing is left.
  virtual bool work_ahead() { return false; }
  /// About how much data an alarm of this kind rests on.
  virtual Duration time_to_find(v1::Alarm::Kind kind) const = 0;
  /// False for a subject of trends that is gone, so that its limits' alarms can end.
  virtual bool watches(const std::string& /*subject*/) const { return true; }
  virtual Progress progress() const = 0;
  /// Why nothing has been scored yet and how much data it would take, or "".
  virtual std::string shortfall() const = 0;
  /// How long the stream may usually go without data.
  virtual Duration patience() const = 0;

  /// Versioned, and the same on both back ends.
  virtual void save(Packer& packer) = 0;
  /// The same without what is large and raises no alarm, for a stream that a crash may cost some data anyway.
  virtual void save_briefly(Packer& packer) { save(packer); }
  virtual void restore(const std::string& state) = 0;
};

/// A kind of stream. pipeline/kinds.cpp lists them.
struct StreamKind {
  std::string_view name;
  Schema (*schema)();
  /// Throws InputError if settings that are each in range do not fit together.
  void (*check)(const Settings&);
  /// The settings that a saved state depends on, in words. It cannot be restored under others.
  std::string (*shape)(const Settings&);
  /// The names of all trends that it may publish.
  std::vector<std::string> (*trends)();
  std::unique_ptr<Pipeline> (*make)(const Settings&, const Services&, Results&);
};

std::span<const StreamKind> stream_kinds();

}  // namespace millwatch
