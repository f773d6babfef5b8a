#include "pipeline/images/size_window.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/text.hpp"

namespace millwatch::images {
namespace {

const std::string kChangeKey = "distribution";
const std::string kEmptyKey = "no-particles";
/// Of the limit.
constexpr double kClearsBelow = 0.6;
/// Times `min_particles`. A window that should have so many does not lack them by chance.
constexpr double kPlenty = 5;
/// A camera may start or come back just before a hop ends, and the count of a frame or two would pass a limit by
/// chance.
constexpr std::uint64_t kLeastFirstFrames = 10;

std::vector<std::pair<std::string, double>> size_trends(const v1::Distribution& sizes) {
  const auto& number = sizes.by_number();
  const auto& volume = sizes.by_volume();
  return {{"d10", number.d10()},        {"d50", number.d50()},          {"d90", number.d90()},
          {"span", number.span()},      {"volume_d10", volume.d10()},   {"volume_d50", volume.d50()},
          {"volume_d90", volume.d90()}, {"volume_span", volume.span()}, {"d1_0", sizes.d1_0()},
          {"d3_2", sizes.d3_2()},       {"d4_3", sizes.d4_3()}};
}

}  // namespace

std::vector<std::string> SizeWindow::trend_names() {
  std::vector<std::string> names;
  for (const auto& [name, value] : size_trends({})) names.push_back(name);
  names.insert(names.end(), {"dissimilarity", "count", "brightness", "stuck"});
  return names;
}

void SizeWindow::add(const Pane& pane, std::size_t stuck, const SizeModel* model) {
  const TimePoint time = pane.end;
  panes_.push_back(pane);
  while (panes_.front().end <= time - config_.window()) panes_.pop_front();
  Pool window;
  for (const Pane& each : panes_) window.add(each.pool);

  EventLog& events = results_.events;
  const auto per = [](auto sum, std::uint64_t frames) {
    return static_cast<double>(sum) / static_cast<double>(frames);
  };
  events.trend(time, {.name = "brightness", .value = per(window.brightness_sum, window.frames), .rows = window.frames});
  events.trend(time, {.name = "stuck", .value = static_cast<double>(stuck)});
  const std::uint64_t frames_before = std::exchange(usable_frames_, window.usable);
  const bool just_begun = frames_before == 0 || frames_before > 2 * window.usable;
  // Old frames must not pass for news while the camera is at fault.
  if (pane.pool.usable == 0) return;

  const std::uint64_t particles = window.sizes.count();
  const v1::Distribution sizes = window.sizes.describe(window.usable, config_.scale);
  *events.add(time).mutable_distribution() = sizes;
  if (!just_begun || window.usable >= kLeastFirstFrames)
    events.trend(time, {.name = "count", .value = per(particles, window.usable), .rows = window.usable});
  if (model != nullptr) judge_count(time, window, *model);
  if (particles < config_.min_particles) return;
  for (const auto& [name, value] : size_trends(sizes)) {
    events.trend(time,
                 {.name = name, .value = value, .rows = particles, .unit = name.ends_with("span") ? "" : sizes.unit()});
  }
  if (model != nullptr) judge_sizes(time, window.sizes, *model);
}

void SizeWindow::judge_count(TimePoint time, const Pool& window, const SizeModel& model) {
  const std::uint64_t particles = window.sizes.count();
  const double usual =
      static_cast<double>(window.usable * model.pool().sizes.count()) / static_cast<double>(model.pool().usable);
  if (particles >= 2 * config_.min_particles)
    results_.alarms.clear(time, kEmptyKey, "There are enough particles again");
  if (particles >= config_.min_particles || usual < kPlenty * static_cast<double>(config_.min_particles) ||
      results_.alarms.active(kEmptyKey)) {
    return;
  }
  results_.alarms.raise(
      time, kEmptyKey,
      {.kind = v1::Alarm::NOT_MONITORING,
       .message = fmt::format("Sizes cannot be judged: the last {} have {}, where the baseline had about {:.0f}",
                              count_of(window.usable, "frame"), count_of(particles, "particle"), usual)});
}

void SizeWindow::judge_sizes(TimePoint time, const SizeTally& sizes, const SizeModel& model) {
  const double distance = model.dissimilarity(sizes, config_.size_tolerance);
  const double limit = model.limit(static_cast<double>(sizes.count()));
  results_.events.trend(time, {.name = "dissimilarity", .value = distance, .limit = limit, .rows = sizes.count()});
  if (distance <= limit / 2) calm_until_ = time;
  AlarmBoard& board = results_.alarms;
  if (!board.active(kChangeKey)) {
    if (distance <= limit || !config_.distribution_alarm) return;
    board.raise(time, kChangeKey, change(sizes, model, distance));
    raised_at_limit_ = limit;
    told_ = distance;
  } else if (distance < kClearsBelow * std::min(limit, raised_at_limit_)) {  // a limit that has risen is no recovery
    board.clear(time, kChangeKey, "The sizes are as in the baseline again");
  } else if (distance > std::max(kWorse * told_, limit)) {
    Finding finding = change(sizes, model, distance);
    finding.message = "Worse: " + finding.message;
    board.worsen(time, kChangeKey, std::move(finding));
    told_ = distance;
  }
}

Finding SizeWindow::change(const SizeTally& sizes, const SizeModel& model, double distance) const {
  const Scale& scale = config_.scale;
  std::vector<std::string> parts;
  for (const int percent : {50, 10, 90}) {
    const double now = sizes.percentile(percent / 100.0, SizeTally::By::kNumber, scale);
    const double normal = model.pool().sizes.percentile(percent / 100.0, SizeTally::By::kNumber, scale);
    parts.push_back(
        fmt::format("D{} is {} ({:+.0f}%)", percent, rough_amount(now, scale.unit), 100 * (now / normal - 1)));
  }
  std::string message = fmt::format("The sizes have left their baseline: {}, by number of {}", list_some(parts),
                                    count_of(sizes.count(), "particle"));
  const Box& now = panes_.back().pool.region;
  if (const Box& normal = model.pool().region; now.width != normal.width || now.height != normal.height) {
    message +=
        fmt::format(". The frames have {} x {} pixels and the baseline's had {} x {}, so the camera may be the cause",
                    now.width, now.height, normal.width, normal.height);
  }
  return {.kind = v1::Alarm::DISTRIBUTION_CHANGE,
          .message = message,
          .causes = {{.name = "dissimilarity", .change = distance}},
          .began = calm_until_};
}

void SizeWindow::forget_model(TimePoint time, const std::string& message) {
  calm_until_.reset();
  for (const std::string& key : {kChangeKey, kEmptyKey}) results_.alarms.clear(time, key, message);
}

void SizeWindow::follow_settings(TimePoint time) {
  if (!config_.distribution_alarm) results_.alarms.clear(time, kChangeKey, "distribution_alarm has been turned off");
}

}  // namespace millwatch::images
