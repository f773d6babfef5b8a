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

class StaleWatch final : public Stage {
 public:
  explicit StaleWatch(const StageContext& context) : context_(context), varying_(std::ssize(context.scaling.tags)) {
    for (const auto* list : {&context.scaling.tags, &context.scaling.flat}) {
      for (const ScaledTag& tag : *list) {
        names_.push_back(tag.name);
        patience_.push_back(std::max<std::int64_t>(tag.hold, context.config.stale_alarm_after));
      }
    }
    tags_.resize(names_.size());
  }

  void on_rows(const RowBlock& rows) override {
    for (std::size_t i = 0; i < rows.times.size(); ++i) {
      const auto ages = rows.ages.subspan(i * varying_, varying_);
      // At least the greatest age, and quicker to find.
      const std::uint32_t oldest = std::reduce(ages.begin(), ages.end(), 0U, std::bit_or());
      if (any_lost_ || oldest > context_.config.stale_alarm_after) check_row(rows.times[i], ages);
    }
  }

  void on_pane(const Pane& pane) override {
    if (pane.rows() == 0) return;
    const int enough = std::max(context_.config.panes, kLeastPatchyPanes);
    Indices patchy;
    Indices steady;
    for (Index j = 0; j < varying_; ++j) {
      Watch& tag = tags_[j];
      tag.stale_panes = pane.stale[j] ? tag.stale_panes + 1 : 0;
      if (tag.alarm.empty() && tag.stale_panes >= enough) patchy.push_back(j);
      if (!tag.alarm.empty() && !tag.lost && !pane.stale[j]) steady.push_back(j);
    }
    recover(pane.end, steady);
    raise(pane.end, patchy, "dropped out in each of the last " + std::to_string(enough) + " hops");
    check_flat_tags(pane);
  }

  std::string save() const override { return pack(kFormat, tags_, any_lost_); }
  void restore(const std::string& state) override { unpack(kFormat, state, tags_, any_lost_); }

 private:
  struct Watch {
    /// The key of its alarm, if it is in one.
    std::string alarm;
    bool lost = false;
    int stale_panes = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, lost, stale_panes);
    }
  };

  void check_row(TimePoint time, std::span<const std::uint32_t> ages) {
    Indices lost;
    Indices back;
    any_lost_ = false;
    for (Index j = 0; j < varying_; ++j) {
      Watch& tag = tags_[j];
      if (tag.alarm.empty() && ages[j] > patience_[j]) {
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
    raise(time, lost, "had no good value for over " + context_.config.span_of(patience_[lost[0]]));
  }

  void raise(TimePoint time, const Indices& which, std::string_view trouble) {
    if (which.empty()) return;
    Finding finding{.kind = v1::Alarm::STALE_TAG};
    for (const Index j : which) finding.causes.push_back({.name = names_[j]});
    const bool one = which.size() == 1;
    finding.message = fmt::format("{} {} {}, and {} not being watched", list_some(names_of(finding.causes)),
                                  one ? "has" : "have", trouble, one ? "is" : "are");
    const std::string key = context_.results.alarms.raise(time, "stale/" + finding.causes[0].name, finding);
    for (const Index j : which) tags_[j].alarm = key;
  }

  void recover(TimePoint time, const Indices& which) {
    std::map<std::string, std::vector<std::string>> by_alarm;
    for (const Index j : which) by_alarm[std::exchange(tags_[j].alarm, "")].push_back(names_[j]);
    for (const auto& [key, names] : by_alarm) context_.results.alarms.recover(time, key, names, "reporting again");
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
  return {"stale", {}, [](const StageContext& context) -> std::unique_ptr<Stage> {
            return std::make_unique<StaleWatch>(context);
          }};
}

}  // namespace millwatch::sensors
