#pragma once

#include "pipeline/alarms/alarm_desk.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch {

/// Raises SOURCE_LOST while a feed says that it has lost a broker, a server or a device.
class SourceWatch {
 public:
  explicit SourceWatch(AlarmBoard& board) : board_(board) {}

  /// Of a message with a link. Throws Refused.
  void hear(const Message& message);
  /// Ends the alarms that no feed speaks of any more, or one whose source was removed would stand for ever.
  /// False if it has changed nothing.
  bool tick(const Tick& now);
  /// Gives the feeds time to speak again, and forgets the losses whose alarms the desk has ended.
  void restart(const Tick& now, const AlarmDesk& desk);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(lost_);
  }

 private:
  struct Loss {
    TimePoint since;
    TimePoint confirmed;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(since, confirmed);
    }
  };

  AlarmBoard& board_;
  /// By name.
  std::map<std::string, Loss> lost_;
};

}  // namespace millwatch
