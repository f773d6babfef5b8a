#pragma once

#include <future>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/database.hpp"
#include "daemon/store/disk.hpp"
#include "daemon/store/disk_turns.hpp"

namespace millwatch::store {

/// A checkpoint that a thread of its own is writing. It counts only once it is committed.
class Draft {
 public:
  struct Job {
    v1::stored::Checkpoint checkpoint;
    std::string state;
    std::vector<std::filesystem::path> unsynced_spools;
    /// It is let go as soon as all is written.
    DiskTurns::Turn turn;
  };
  struct Written {
    v1::stored::Checkpoint checkpoint;
    Duration at;
  };

  Draft(Database& database, Job job)
      : written_(std::async(std::launch::async, write, std::ref(database), std::move(job), stop_.get_token())) {}
  ~Draft() { stop_.request_stop(); }

  bool is_written() const { return written_.wait_for(Duration{}) == std::future_status::ready; }
  /// Once only. It waits, and throws what the writing threw.
  Written take() { return written_.get(); }

 private:
  static Written write(Database& database, Job job, const std::stop_token& stop) {
    for (const auto& spool : job.unsynced_spools) sync_gently(spool);
    database.put_ahead(job.checkpoint, job.state, stop);
    return {std::move(job.checkpoint), uptime()};
  }

  std::stop_source stop_;
  std::future<Written> written_;
};

}  // namespace millwatch::store
