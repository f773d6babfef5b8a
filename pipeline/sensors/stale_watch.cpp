#include "pipeline/sensors/stale_watch.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"stale tag", 1};
/// However short the window, a dropout or two is no pattern.
constexpr int kLeastPatchyPanes = 4;
/// The patience for a tag that the settings have dropped.
constexpr std::int64_t kUnwatched = INT64_MAX;

class StaleWatch final : public Stage {
 public:
  explicit StaleWatch(const StageContext& context) : context_(context), varying_(std::ssize(context.scaling.tags)) {
    for (const auto* list : {&context.scaling.tags, &context.scaling.flat}) {
      for (const ScaledTag& tag : *list) {
        names_.push_back(tag.name);
        const std::int64_t patience = std::max<std::int64_t>(tag.hold, context.config.stale_alarm_after);
        patience_.push_back(context.config.watches(tag.name) ? patience : kUnwatched);
      }
    }
    tags_.resize(names_.size());
  }

  void on_rows(const RowBlock& rows) override {
    if (!any_lost_ && rows.oldest <= context_.config.stale_alarm_after) return;
    for (std::size_t i = 0; i < rows.times.size(); ++i) {
      const auto ages = rows.ages.subspan(i * varying_, varying_);
      // At least the greatest age, and quicker to find.
      const std::uint32_t oldest = std::reduce(ages.begin(), ages.end(), 0U, std::bit_or());
      if (any_lost_ || oldest > context_.config.stale_alarm_after) check_row(rows.times[i], ages);
    }
  }

  void on_pane(const Pane& pane) override {
    if (pane.rows() == 0) return;
    check_frozen_tags(pane);
    const int enough = std::max(context_.config.panes, kLeastPatchyPanes);
    Indices patchy;
    Indices steady;
    for (Index j = 0; j < varying_; ++j) {
      Watch& tag = tags_[j];
      if (tag.frozen_since || patience_[j] == kUnwatched) continue;
      tag.stale_panes = pane.stale[j] ? tag.stale_panes + 1 : 0;
      if (tag.alarm.empty() && tag.stale_panes >= enough) patchy.push_back(j);
      if (!tag.alarm.empty() && !tag.lost && !pane.stale[j]) steady.push_back(j);
    }
    recover(pane.end, steady);
    raise(pane.end, pane.end - enough * context_.config.hop * context_.config.interval, patchy,
          "dropped out in each of the last " + std::to_string(enough) + " hops");
    check_flat_tags(pane);
  }

  /// A tag that is still watched stays in its alarm, since a new zero point brings no values back.
  void set_aside(TimePoint time, const std::string& tag, std::string_view why) override {
    const Index j = std::ranges::find(names_, tag) - names_.begin();
    if (j == std::ssize(names_) || patience_[j] != kUnwatched) return;
    if (!tags_[j].alarm.empty()) recover(time, {j}, why);
    tags_[j] = {};
  }

  void save(Packer& packer) const override { packer.add(kFormat, tags_, any_lost_); }
  void restore(const std::string& state) override { unpack(kFormat, state, tags_, any_lost_); }

 private:
  struct Watch {
    /// The key of its alarm, if it is in one.
    std::string alarm;
    bool lost = false;
    int stale_panes = 0;
    /// While it is frozen: when the first tag of its alarm last moved.
    std::optional<TimePoint> frozen_since;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, lost, stale_panes, frozen_since);
    }
  };

  void check_row(TimePoint time, std::span<const std::uint32_t> ages) {
    Indices lost;
    Indices back;
    any_lost_ = false;
    for (Index j = 0; j < varying_; ++j) {
      Watch& tag = tags_[j];
      if (tag.alarm.empty() && ages[j] > patience_[j] && ages[j] != kFrozenAge) {
        tag.lost = true;
        lost.push_back(j);
      } else if (tag.lost && ages[j] == 0) {
        tag.lost = false;
        tag.stale_panes = -1;  // the open pane is still spoilt by the same loss
        back.push_back(j);
      }
      any_lost_ |= tag.lost;
    }
    report(time, lost, back);
  }

  void check_frozen_tags(const Pane& pane) {
    Indices frozen;
    Indices moving;
    for (Index j = 0; j < varying_; ++j) {
      Watch& tag = tags_[j];
      if (pane.frozen_rows[j] > 0 && tag.alarm.empty() && patience_[j] != kUnwatched) frozen.push_back(j);
      if (pane.frozen_rows[j] > 0 || !tag.frozen_since) continue;
      tag.frozen_since.reset();
      tag.stale_panes = -1;
      moving.push_back(j);
    }
    recover(pane.end, moving, "moving again");
    if (!frozen.empty()) report_frozen(pane, frozen);
  }

  /// Each tag has its own limit, so those that froze together may be found hops apart.
  void report_frozen(const Pane& pane, Indices frozen) {
    const SensorConfig& config = context_.config;
    const auto last_moved = [&](Index j) {
      return pane.end - static_cast<std::int64_t>(pane.frozen_rows[j] + 1) * config.interval;
    };
    std::ranges::stable_sort(frozen, {}, last_moved);
    const TimePoint since = last_moved(frozen.back());
    const ScaledTag& first = context_.scaling.tags[frozen[0]];
    const auto fellow = std::ranges::find_if(tags_, [&](const Watch& tag) {
      return tag.frozen_since && since <= *tag.frozen_since + config.hop * config.interval;
    });
    if (fellow == tags_.end()) {
      const std::string value =
          frozen.size() == 1 ? "at " + exact_amount(pane.frozen_value[frozen[0]], first.unit) + " " : "";
      raise(pane.end, since, frozen, fmt::format("been frozen {}since {}", value, format_time(since)));
      for (const Index j : frozen) tags_[j].frozen_since = since;
      return;
    }
    Finding news;
    for (const Index j : frozen) {
      news.causes.push_back({.name = names_[j]});
      tags_[j] = *fellow;
    }
    std::vector<std::string> all;
    for (Index j = 0; j < varying_; ++j) {
      if (tags_[j].alarm == fellow->alarm) all.push_back(names_[j]);
    }
    news.message = fmt::format("{} have been frozen since about {}, and are not being watched", list_some(all),
                               format_time(*fellow->frozen_since));
    context_.results.alarms.extend(pane.end, fellow->alarm, std::move(news));
  }

  void check_flat_tags(const Pane& pane) {
    Indices lost;
    Indices back;
    for (Index j = varying_; j < std::ssize(tags_); ++j) {
      const bool silent = pane.flat_age[j - varying_] > static_cast<double>(patience_[j]);
      if (silent == tags_[j].alarm.empty()) (silent ? lost : back).push_back(j);
    }
    report(pane.end, lost, back);
  }

  void report(TimePoint time, const Indices& lost, const Indices& back) {
    recover(time, back);
    if (lost.empty()) return;
    raise(time, time - patience_[lost[0]] * context_.config.interval, lost,
          "had no good value for over " + context_.config.span_of(patience_[lost[0]]));
  }

  void raise(TimePoint time, TimePoint began, const Indices& which, std::string_view trouble) {
    if (which.empty()) return;
    Finding finding{.kind = v1::Alarm::STALE_TAG, .began = began};
    for (const Index j : which) finding.causes.push_back({.name = names_[j]});
    const bool one = which.size() == 1;
    finding.message = fmt::format("{} {} {}, and {} not being watched", list_some(names_of(finding.causes)),
                                  one ? "has" : "have", trouble, one ? "is" : "are");
    const std::string key = context_.results.alarms.raise(time, "stale/" + finding.causes[0].name, finding);
    for (const Index j : which) tags_[j].alarm = key;
  }

  void recover(TimePoint time, const Indices& which, std::string_view recovery = "reporting again") {
    std::map<std::string, std::vector<std::string>> by_alarm;
    for (const Index j : which) by_alarm[std::exchange(tags_[j].alarm, "")].push_back(names_[j]);
    for (const auto& [key, names] : by_alarm) context_.results.alarms.recover(time, key, names, recovery);
  }

  StageContext context_;
  /// The tags that vary come first, and the flat ones after them.
  Index varying_;
  std::vector<std::string> names_;
  /// In rows.
  std::vector<std::int64_t> patience_;
  std::vector<Watch> tags_;
  bool any_lost_ = false;
};

}  // namespace

StageType stale_watch() {
  return {"stale", {}, {}, [](const StageContext& context) -> std::unique_ptr<Stage> {
            return std::make_unique<StaleWatch>(context);
          }};
}

}  // namespace millwatch::sensors
