#include "tests/support/rig.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "daemon/publish/event_text.hpp"

namespace millwatch::test {

StreamConfig sensor_config(const std::vector<std::string>& assignments) {
  StreamConfig config("mill", find_kind("sensors", ""));
  for (const std::string& assignment : assignments) config.assign(assignment);
  config.check();
  return config;
}

v1::Command command(v1::Action::Verb verb, const std::string& target, const std::string& why) {
  v1::Command command;
  command.set_stream("mill");
  command.mutable_action()->set_verb(verb);
  command.mutable_action()->set_who("anna");
  command.mutable_action()->set_why(why);
  command.mutable_action()->set_target(target);
  return command;
}

Rig::Rig(Kernels& kernels, const std::vector<std::string>& assignments) : Rig(sensor_config(assignments), kernels) {}

Rig::Rig(StreamConfig config, Kernels& kernels, const Crew& crew)
    : config_(std::move(config)),
      stream_(config_.name, *config_.kind, config_.settings,
              {.kernels = kernels, .spools = spools_, .observer = observer_, .crew = crew}) {}

void Rig::push(const Message& message) {
  stream_.push(message);
  collect();
}

void Rig::push(const DenseMessage& message, std::optional<TimePoint> arrival) {
  push(Message{message.header, message.frame(), arrival});
}

void Rig::flush() {
  stream_.pipeline().flush();
  collect();
}

void Rig::feed(const DenseMessage& message) {
  push(message);
  flush();
}

void Rig::learn_from(const DenseMessage& rows) {
  stream_.pipeline().begin_baseline();
  push(rows);
  stream_.pipeline().end_baseline();
  collect();
}

void Rig::calibrate_with(const DenseMessage& rows, const std::string& file) {
  stream_.pipeline().begin_calibration();
  push(rows);
  stream_.pipeline().end_calibration(file);
  collect();
}

void Rig::tick(Duration uptime) {
  stream_.tick({demo::Plant::kStart + uptime, uptime});
  collect();
}

std::string Rig::operate(const v1::Command& command, Duration uptime) {
  std::string outcome = stream_.operate(command, demo::Plant::kStart + uptime);
  collect();
  return outcome;
}

void Rig::resume_from(Rig& other) {
  const std::string state = other.stream_.save();
  spools_ = other.spools_;
  events_ = other.events_;
  stream_.restore(state);
  stream_.start({demo::Plant::kStart, {}});
  collect();
}

const v1::Baseline& Rig::baseline() const {
  const auto found = std::ranges::find_if(events_, &v1::Event::has_baseline);
  if (found == events_.end()) throw std::logic_error("nothing has been learned");
  return found->baseline();
}

void Rig::collect() { std::ranges::move(stream_.take_events(), std::back_inserter(events_)); }

std::vector<v1::Event> run_with_restarts(Kernels& kernels, const DenseMessage& rows,
                                         const std::vector<std::size_t>& stops,
                                         const std::vector<std::string>& assignments) {
  auto rig = std::make_unique<Rig>(kernels, assignments);
  std::size_t row = 0;
  for (const std::size_t stop : stops) {
    rig->push(slice(rows, row, stop));
    row = stop;
    auto next = std::make_unique<Rig>(kernels, assignments);
    next->resume_from(*rig);
    rig = std::move(next);
  }
  rig->feed(slice(rows, row, SIZE_MAX));
  return rig->events();
}

std::vector<v1::Event> alarms_in(const std::vector<v1::Event>& events, v1::Alarm::Transition transition) {
  std::vector<v1::Event> alarms;
  std::ranges::copy_if(events, std::back_inserter(alarms),
                       [&](const v1::Event& event) { return event.alarm().transition() == transition; });
  return alarms;
}

std::vector<std::string> as_json(const std::vector<v1::Event>& events) {
  std::vector<std::string> lines(events.size());
  std::ranges::transform(events, lines.begin(), to_json);
  return lines;
}

std::vector<std::string> alarm_outline(const std::vector<v1::Event>& events) {
  std::vector<std::string> lines;
  for (const v1::Event& event : events) {
    if (!event.has_alarm()) continue;
    const v1::Alarm& alarm = event.alarm();
    lines.push_back(fmt::format("{} {} {} {} {}", format_time(time_of(event.time())), alarm.id(),
                                v1::Alarm::Kind_Name(alarm.kind()), v1::Alarm::Transition_Name(alarm.transition()),
                                alarm.causes().empty() ? "" : alarm.causes(0).name()));
  }
  return lines;
}

std::vector<double> trend(const std::vector<v1::Event>& events, const std::string& name) {
  std::vector<double> values;
  for (const v1::Event& event : events) {
    if (event.trend().name() == name) values.push_back(event.trend().value());
  }
  return values;
}

std::vector<std::string> tags_of(const v1::Baseline& baseline, v1::LearnedTag::Role role) {
  std::vector<std::string> names;
  for (const v1::LearnedTag& tag : baseline.tags()) {
    if (tag.role() == role) names.push_back(tag.name());
  }
  return names;
}

const v1::LearnedTag& tag_in(const v1::Baseline& baseline, const std::string& name) {
  const auto found = std::ranges::find(baseline.tags(), name, &v1::LearnedTag::name);
  if (found == baseline.tags().end()) throw std::logic_error("the baseline has no " + name);
  return *found;
}

void alter(DenseMessage& rows, const std::string& tag, const std::function<double(TimePoint, double)>& change) {
  const v1::DenseRows& dense = rows.header.dense();
  const auto column = std::ranges::find(dense.tags(), tag) - dense.tags().begin();
  if (column == dense.tags_size()) throw std::logic_error("the rows have no " + tag);
  for (int i = 0; i < dense.times_ns_size(); ++i) {
    double& value = rows.values.at(std::size_t{dense.columns()} * i + column);
    value = change(from_ns(dense.times_ns(i)), value);
  }
}

DenseMessage slice(const DenseMessage& message, std::size_t first, std::size_t last) {
  const v1::DenseRows& all = message.header.dense();
  last = std::min<std::size_t>(last, all.rows());
  DenseMessage part;
  v1::DenseRows& dense = *part.header.mutable_dense();
  dense.set_type(all.type());
  dense.set_rows(last - first);
  dense.set_columns(all.columns());
  *dense.mutable_tags() = all.tags();
  *dense.mutable_units() = all.units();
  dense.mutable_times_ns()->Assign(all.times_ns().data() + first, all.times_ns().data() + last);
  part.values.assign(message.values.data() + first * all.columns(), message.values.data() + last * all.columns());
  return part;
}

DenseMessage as_sparse(const DenseMessage& message) {
  const v1::DenseRows& dense = message.header.dense();
  DenseMessage samples{.values = message.values};
  v1::SparseSamples& sparse = *samples.header.mutable_sparse();
  sparse.set_type(v1::FLOAT64);
  *sparse.mutable_tags() = dense.tags();
  *sparse.mutable_units() = dense.units();
  for (std::size_t i = 0; i < samples.values.size(); ++i) {
    const bool bad = std::isnan(samples.values[i]);
    sparse.add_tag(i % dense.columns());
    sparse.add_times_ns(dense.times_ns(static_cast<int>(i / dense.columns())));
    sparse.add_quality(bad ? v1::SparseSamples::BAD : v1::SparseSamples::GOOD);
    if (bad) samples.values[i] = 0;
  }
  return samples;
}

DenseMessage rows_from(std::int64_t first, const std::vector<std::string>& tags, std::vector<double> values) {
  DenseMessage message{.values = std::move(values)};
  v1::DenseRows& dense = *message.header.mutable_dense();
  dense.set_type(v1::FLOAT64);
  dense.set_columns(tags.size());
  dense.set_rows(message.values.size() / tags.size());
  dense.mutable_tags()->Assign(tags.begin(), tags.end());
  for (std::int64_t i = 0; i < dense.rows(); ++i) dense.add_times_ns(to_ns(TimePoint{std::chrono::minutes{first + i}}));
  return message;
}

DenseMessage noise(int tags, int rows) {
  std::mt19937 random(7);
  std::normal_distribution<double> normal;
  std::vector<std::string> names(tags);
  for (int j = 0; j < tags; ++j) names[j] = fmt::format("T{}", j);
  std::vector<double> values(static_cast<std::size_t>(tags) * rows);
  for (double& value : values) value = normal(random);
  return rows_from(0, names, std::move(values));
}

History::History(const demo::PlantOptions& options, int days)
    : plant(options),
      rows(demo::run_until(plant, demo::Plant::kStart + std::chrono::days{days})),
      fault_start(demo::Plant::kStart + options.fault_after) {}

void History::alter(const std::string& tag, const std::function<double(double, double)>& change) {
  test::alter(rows, tag, [&](TimePoint time, double value) {
    return change(to_seconds(time - demo::Plant::kStart) / 86400, value);
  });
}

}  // namespace millwatch::test
