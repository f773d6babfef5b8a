#include "pipeline/sensors/suppression_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"suppression", 1};
const std::string kKey = "suppressed";
/// Longer than a weekend or an ordinary stop.
constexpr Duration kPatience = std::chrono::days{7};

class SuppressionWatch final : public Stage {
 public:
  explicit SuppressionWatch(const StageContext& context) : context_(context) {}

  void on_pane(const Pane& pane) override {
    const SensorConfig& config = context_.config;
    const double rows = pane.rows() + pane.suppressed;
    if (rows == 0) return;
    if (!config.rules.conditions().empty()) {
      context_.results.events.trend(
          pane.end, {"suppressed_share", "", pane.suppressed / rows, {}, static_cast<std::uint64_t>(rows)});
    }

    AlarmBoard& alarms = context_.results.alarms;
    if (pane.rows() > 0) {
      since_.reset();
      alarms.clear(pane.end, kKey, "Rows are being judged again");
      return;
    }
    if (!since_) since_ = pane.end - config.hop * config.interval;
    if (pane.end - *since_ < std::max(kPatience, config.window() * config.interval) || alarms.active(kKey)) return;
    std::vector<std::string> tags;
    for (const Condition& condition : config.rules.conditions()) {
      if (std::ranges::count(tags, condition.tag) == 0) tags.push_back(condition.tag);
    }
    alarms.raise(pane.end, kKey,
                 {.kind = v1::Alarm::NOT_MONITORING,
                  .message = fmt::format("suppress_when has kept every row from being judged since {}. If the plant "
                                         "is running, check {}",
                                         format_time(*since_), list_some(tags)),
                  .priority = v1::Alarm::LOW});
  }

  void save(Packer& packer) const override { packer.add(kFormat, since_); }
  void restore(const std::string& state) override { unpack(kFormat, state, since_); }

 private:
  StageContext context_;
  std::optional<TimePoint> since_;
};

}  // namespace

StageType suppression_watch() {
  return {"suppression", {}, {"suppressed_share"}, [](const StageContext& context) -> std::unique_ptr<Stage> {
            return std::make_unique<SuppressionWatch>(context);
          }};
}

}  // namespace millwatch::sensors
