#pragma once

#include "daemon/publish/records.hpp"
#include "millwatch/v1/views.pb.h"

namespace millwatch::web {

/// What is left empty lets all through.
struct AlarmFilter {
  bool takes(const v1::Event& event) const;

  std::string stream;
  std::string id;
  /// In lower case.
  std::string text;
  v1::Alarm::Priority least = v1::Alarm::PRIORITY_UNSPECIFIED;
  std::vector<v1::Alarm::State> states;
};

/// Walks back through the stored alarms and actions of all streams, newest first. It reads a little at a time, so
/// that no stream's commit waits for it.
class HistoryWalk {
 public:
  /// From just before this time of recording.
  HistoryWalk(const Records& records, AlarmFilter filter, TimePoint before);

  /// Up to about `count` events. It may have fewer, or none, if finding them takes long; `next` tells.
  v1::AlarmPage page(int count);

 private:
  struct Topic {
    std::string name;
    /// Those before it have not been read yet.
    std::uint64_t next = 0;
    int chunk = 64;
    /// Oldest first.
    std::vector<store::StoredEvent> read;
  };

  std::uint64_t first_from(const std::string& topic, std::uint64_t latest, TimePoint time) const;
  void refill(Topic& topic) const;

  const Records& records_;
  AlarmFilter filter_;
  /// Those that have more.
  std::vector<Topic> topics_;
};

/// The stored event itself if it raises or changes its alarm, and else the last that did, unless that is far back.
v1::Event last_news(const Records& records, const v1::Event& event);

inline constexpr std::string_view kCsvHeader =
    "time_utc,stream,id,number,kind,priority,transition,state,raised_utc,began_utc,incident,subject,causes,message,"
    "action,who,why";
std::string csv_row(const v1::Event& event);

}  // namespace millwatch::web
