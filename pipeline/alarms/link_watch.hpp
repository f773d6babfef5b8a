#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch {

/// Raises LINK_LOST while a feed says that it has lost a broker, a server or a device.
class LinkWatch {
 public:
  explicit LinkWatch(AlarmBoard& board) : board_(board) {}

  /// Of a message with a link. Throws Refused.
  void hear(const Message& message);
  /// Ends the alarms that no feed speaks of any more, or one whose device was removed would stand for ever.
  /// False if it has changed nothing.
  bool tick(const Tick& now);
  /// Gives the feeds time to speak again, and forgets the losses whose alarms have been ended.
  void restart(const Tick& now);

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
