#pragma once

#include <future>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/database.hpp"

namespace millwatch::store {

/// A checkpoint whose chunks a thread of its own is putting into the database. It counts only once it is committed.
class Draft {
 public:
  struct Written {
    v1::stored::Checkpoint checkpoint;
    Duration at;
  };

  /// It lets go of `turn` when it is written.
  Draft(Database& database, v1::stored::Checkpoint checkpoint, std::string state, std::shared_ptr<void> turn)
      : written_(std::async(std::launch::async, write, std::ref(database), std::move(checkpoint), std::move(state),
                            std::move(turn), stop_.get_token())) {}
  ~Draft() { stop_.request_stop(); }

  bool is_written() const { return written_.wait_for(Duration{}) == std::future_status::ready; }
  /// Once only. It waits, and throws what the writing threw.
  Written take() { return written_.get(); }

 private:
  // NOLINTBEGIN(performance-unnecessary-value-param): these two are to end with the call
  static Written write(Database& database, v1::stored::Checkpoint checkpoint, std::string state,
                       std::shared_ptr<void> /*turn*/, const std::stop_token& stop) {
    database.put_ahead(checkpoint, state, stop);
    return {std::move(checkpoint), uptime()};
  }
  // NOLINTEND(performance-unnecessary-value-param)

  std::stop_source stop_;
  std::future<Written> written_;
};

}  // namespace millwatch::store
