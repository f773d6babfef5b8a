#pragma once

#include <map>

#include "millwatch/v1/events.pb.h"
#include "pipeline/core/settings.hpp"

namespace millwatch {

inline constexpr Setting kPriority{
    .key = "priority",
    .type = Setting::kByName,
    .derived = "by kind",
    .takes = "low, medium or high for each tag, trend or kind of alarm, as in {FT-201: high, STALE_TAG: medium}",
    .help = "A tag's or trend's own line comes before its kind's, here and in the next three."};
inline constexpr Setting kGuidance{.key = "guidance",
                                   .type = Setting::kByName,
                                   .takes = "a text for all alarms or for each, as in {FT-201: 'Check the strainer'}",
                                   .help = "What the operator should do."};
inline constexpr Setting kOnDelay{.key = "on_delay",
                                  .type = Setting::kByName,
                                  .derived = "none",
                                  .takes = "a duration up to 366d for all alarms or for each, as in {STALE_TAG: 2h}",
                                  .help = "How long a finding must last before it is raised."};
inline constexpr Setting kOffDelay{.key = "off_delay",
                                   .type = Setting::kByName,
                                   .derived = "none",
                                   .takes = kOnDelay.takes,
                                   .help = "How long a finding must be gone before its alarm clears."};
inline constexpr Setting kIncidentWindow{.key = "incident_window",
                                         .type = Setting::kDuration,
                                         .fallback = "10m",
                                         .least = "0s",
                                         .most = "7d",
                                         .help =
                                             "Alarms of one kind that are raised within this time are one incident. "
                                             "Unless it is set, meters that fail together have 2h."};
inline constexpr Setting kMaxShelve{.key = "max_shelve",
                                    .type = Setting::kDuration,
                                    .fallback = "30d",
                                    .least = "1s",
                                    .most = "366d",
                                    .help = "An alarm cannot be shelved for longer."};
inline constexpr Setting kShadow{.key = "shadow",
                                 .type = Setting::kFlag,
                                 .fallback = "false",
                                 .help = "Record the stream's alarms without sounding them."};

/// About the daemon and not the plant. Nothing delays or shadows these.
bool is_own_trouble(v1::Alarm::Kind kind);
/// Its events have the clock's time, and not the data's.
bool runs_by_clock(v1::Alarm::Kind kind);

/// What the settings say of each alarm.
class AlarmRules {
 public:
  /// Throws InputError.
  explicit AlarmRules(const Settings& settings);

  /// Sets its priority and guidance.
  void dress(v1::Alarm& alarm) const;
  /// The on-delay of one that is active, else the off-delay.
  Duration delay(const v1::Alarm& alarm) const;
  /// A sentence on each name in the settings that is neither a kind of alarm nor among these.
  std::vector<std::string> unmatched(const std::vector<std::string>& tags_and_trends) const;

  Duration incident_window;
  Duration max_shelve;
  bool shadow;

 private:
  template <class Value>
  using ByName = std::map<std::string, Value>;

  template <class Value, class Parse>
  ByName<Value> read(const Settings& settings, const Setting& setting, Parse parse);

  /// The setting that each is in.
  ByName<std::string_view> names_;
  ByName<v1::Alarm::Priority> priorities_;
  ByName<std::string> guidance_;
  ByName<Duration> on_delays_;
  ByName<Duration> off_delays_;
};

}  // namespace millwatch
