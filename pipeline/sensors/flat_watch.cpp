#include "pipeline/sensors/flat_watch.hpp"

#include <algorithm>

#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"flat tag", 1};

class FlatWatch final : public Stage {
 public:
  explicit FlatWatch(const StageContext& context) : context_(context), tags_(context.scaling.flat.size()) {}

  void on_pane(const Pane& pane) override {
    if (pane.rows() == 0 || tags_.empty()) return;
    recent_.push_back({pane.rows(), pane.flat_moved});
    if (std::ssize(recent_) > context_.config.panes) recent_.pop_front();
    if (std::ssize(recent_) < context_.config.panes) return;
    Moves window{0, Row::Zero(pane.flat_moved.size())};
    for (const Moves& hop : recent_) window = {window.rows + hop.rows, window.moved + hop.moved};

    Indices moved;
    std::map<std::string, std::vector<std::string>> back;
    for (Index j = 0; j < std::ssize(tags_); ++j) {
      const ScaledTag& tag = context_.scaling.flat[j];
      if (!context_.config.watches(tag.name)) continue;
      if (!tags_[j].alarm.empty()) {
        if (window.moved[j] == 0) back[std::exchange(tags_[j].alarm, "")].push_back(tag.name);
      } else if (2 * window.moved[j] > window.rows && pane.flat_moved[j] > 0 && !(tags_[j].told && tag.role_guessed)) {
        moved.push_back(j);
      }
    }
    for (const auto& [key, names] : back)
      context_.results.alarms.recover(pane.end, key, names, "back at the old value");
    if (!moved.empty()) raise(pane, moved, window.moved[moved[0]]);
  }

  void set_aside(TimePoint time, const std::string& tag, std::string_view why) override {
    const auto place = find_tag(context_.scaling.flat, tag);
    if (!place) return;
    const Index j = *place;
    if (!tags_[j].alarm.empty()) context_.results.alarms.recover(time, tags_[j].alarm, {tag}, why);
    tags_[j] = {};
    for (Moves& hop : recent_) hop.moved[j] = 0;
  }

  void save(Packer& packer) const override { packer.add(kFormat, tags_, recent_); }
  void restore(const std::string& state) override { unpack(kFormat, state, tags_, recent_); }

 private:
  struct Watch {
    /// The key of its notice, while that stands.
    std::string alarm;
    bool told = false;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, told);
    }
  };
  struct Moves {
    double rows = 0;
    Row moved;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(rows, moved);
    }
  };

  void raise(const Pane& pane, const Indices& moved, double rows) {
    Finding finding{.kind = v1::Alarm::FLAT_TAG_MOVED,
                    .began = pane.end - static_cast<std::int64_t>(rows) * context_.config.interval};
    for (const Index j : moved) {
      const ScaledTag& tag = context_.scaling.flat[j];
      finding.causes.push_back({tag.name, 1, pane.flat_value[j] - tag.median, tag.unit});
    }
    const ScaledTag& first = context_.scaling.flat[moved[0]];
    finding.message = fmt::format("{} was constant at {} in the baseline, and is now {}{}", first.name,
                                  exact_amount(first.median, first.unit),
                                  exact_amount(pane.flat_value[moved[0]], first.unit), other_causes(finding));
    const std::string key = context_.results.alarms.raise(pane.end, "flat/" + first.name, std::move(finding));
    for (const Index j : moved) tags_[j] = {key, true};
  }

  StageContext context_;
  std::vector<Watch> tags_;
  /// The last window's worth of panes that had rows.
  std::deque<Moves> recent_;
};

}  // namespace

StageType flat_watch() {
  return {"flat", {}, {}, [](const StageContext& context) -> std::unique_ptr<Stage> {
            return std::make_unique<FlatWatch>(context);
          }};
}

}  // namespace millwatch::sensors
