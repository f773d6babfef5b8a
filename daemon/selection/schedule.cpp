#include "daemon/selection/schedule.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/selection/evidence.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch {
namespace {

using sensors::selection::kEvery;

constexpr int kLowestPriority = 19;

v1::Selection search(const std::stop_token& stop, const Settings& settings, const Backend& backend) {
  setpriority(PRIO_PROCESS, gettid(), kLowestPriority);  // on Linux, of this thread alone
  v1::Selection selection;
  try {
    std::vector<std::string> notes;
    const auto evidence = read_evidence(settings, notes, stop);
    const auto go_on = [&](double /*share*/) { return !stop.stop_requested(); };
    selection = select_tags(evidence, settings, *backend.open(), go_on).value_or(selection);
    for (const std::string& note : notes) selection.add_notes(as_utf8(note));
  } catch (const std::exception& error) {
    selection.set_trouble(as_utf8(error.what()));
  }
  set_time(*selection.mutable_time(), wall_time());
  return selection;
}

}  // namespace

void SelectSchedule::follow(const StreamConfig& config, const Pipeline& pipeline) {
  const std::vector<std::string> changed = config_ ? config_->differences(config) : std::vector<std::string>();
  if (!changed.empty()) {
    thread_.request_stop();
    result_ = {};
  }
  config_ = config;
  if (!config.settings.has(kEvery)) return;
  // After a failure, whoever has mended the settings should not have to wait.
  const v1::Selection last = pipeline.model().selection();
  last_ = last.has_proposed() ? std::optional(time_of(last.time())) : std::nullopt;
  const auto asks_anew = [](const std::string& key) { return key.starts_with("select.") && key != kEvery.key; };
  outdated_ |= std::ranges::any_of(changed, asks_anew);
  if (outdated_) last_.reset();
}

std::optional<v1::Selection> SelectSchedule::poll(const Backend& backend) {
  if (result_.valid()) {
    if (result_.wait_for(Duration{0}) != std::future_status::ready) return std::nullopt;
    v1::Selection selection = result_.get();
    last_ = time_of(selection.time());
    outdated_ = false;
    return selection;
  }
  if (!config_ || !config_->settings.has(kEvery) || !ended_) return std::nullopt;
  // A clock that has been set back must not put it off.
  if (last_ && std::chrono::abs(wall_time() - *last_) < config_->settings.duration(kEvery)) return std::nullopt;
  std::promise<v1::Selection> promise;
  result_ = promise.get_future();
  ended_ = false;
  thread_ = std::jthread([this, &backend, settings = config_->settings,
                          promise = std::move(promise)](const std::stop_token& stop) mutable {
    promise.set_value(search(stop, settings, backend));
    ended_ = true;
  });
  return std::nullopt;
}

}  // namespace millwatch
