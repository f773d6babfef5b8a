#pragma once

#include <string>
#include <vector>

#include "daemon/config/config.hpp"
#include "daemon/demo/plant_feed.hpp"
#include "pipeline/core/stream.hpp"
#include "tests/support/memory_spools.hpp"

namespace millwatch::test {

using demo::DenseMessage;

v1::Command command(v1::Action::Verb verb, const std::string& target = "", const std::string& why = "a reason");

/// A sensor stream's settings from "KEY=VALUE" texts.
StreamConfig sensor_config(const std::vector<std::string>& assignments);

/// A sensor stream without a daemon, and all that it has said.
class Rig {
 public:
  explicit Rig(Kernels& kernels, const std::vector<std::string>& assignments = {});
  /// Of any kind.
  Rig(StreamConfig config, Kernels& kernels, const Crew& crew = kAlone);

  void push(const Message& message);
  void push(const DenseMessage& message, std::optional<TimePoint> arrival = std::nullopt);
  void flush();
  /// Pushes it, and flushes.
  void feed(const DenseMessage& message);
  /// As `baseline_file` and `faults.calibration` are read.
  void learn_from(const DenseMessage& rows);
  void calibrate_with(const DenseMessage& rows, const std::string& file = "healthy");
  void tick(Duration uptime);
  std::string operate(const v1::Command& command, Duration uptime = {});
  /// Takes over another rig's state, spools and events, and starts as a daemon would.
  void resume_from(Rig& other);

  Stream& stream() { return stream_; }
  const MemorySpools& spools() const { return spools_; }
  const std::vector<v1::Event>& events() const { return events_; }
  const v1::Baseline& baseline() const;

 private:
  void collect();

  StreamConfig config_;
  MemorySpools spools_;
  StageObserver observer_;
  Stream stream_;
  std::vector<v1::Event> events_;
};

/// Feeds the rows to a stream that is saved, and restored in a new rig, before each of the rows in `stops`.
std::vector<v1::Event> run_with_restarts(Kernels& kernels, const DenseMessage& rows,
                                         const std::vector<std::size_t>& stops,
                                         const std::vector<std::string>& assignments = {});

std::vector<v1::Event> alarms_in(const std::vector<v1::Event>& events,
                                 v1::Alarm::Transition transition = v1::Alarm::RAISED);
std::vector<std::string> as_json(const std::vector<v1::Event>& events);
/// The time, id, kind and first cause of each alarm event.
std::vector<std::string> alarm_outline(const std::vector<v1::Event>& events);

std::vector<double> trend(const std::vector<v1::Event>& events, const std::string& name);
std::vector<std::string> tags_of(const v1::Baseline& baseline, v1::LearnedTag::Role role = v1::LearnedTag::MEASUREMENT);
const v1::LearnedTag& tag_in(const v1::Baseline& baseline, const std::string& name);

/// Replaces each of a tag's values with change(time, value).
void alter(DenseMessage& rows, const std::string& tag, const std::function<double(TimePoint, double)>& change);
/// The rows from `first` up to `last`.
DenseMessage slice(const DenseMessage& message, std::size_t first, std::size_t last);
/// The same values as samples, with NaN as bad quality.
DenseMessage as_sparse(const DenseMessage& message);
/// A message of rows a minute apart, from the minute `first` after 1970.
DenseMessage rows_from(std::int64_t first, const std::vector<std::string>& tags, std::vector<double> values);

/// Independent standard normal tags T0, T1 and so on, from 1970.
DenseMessage noise(int tags, int rows);

/// A simulated history, and the truth about it.
struct History {
  explicit History(const demo::PlantOptions& options, int days = 28);

  /// Replaces each of a tag's values with change(days since the start, value).
  void alter(const std::string& tag, const std::function<double(double, double)>& change);

  demo::Plant plant;
  DenseMessage rows;
  TimePoint fault_start;
};

}  // namespace millwatch::test
