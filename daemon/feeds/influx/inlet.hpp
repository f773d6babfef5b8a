#pragma once

#include "daemon/feeds/tag_names.hpp"
#include "daemon/runtime/stream_worker.hpp"
#include "millwatch/v1/cluster.pb.h"

namespace millwatch::influx {

inline constexpr std::string_view kFeedName = "influx";

/// Takes the line protocol of one stream. Safe to share between threads.
class Inlet {
 public:
  /// The log must outlive it.
  Inlet(std::shared_ptr<StreamWorker> worker, FeedLog& log);

  /// Returns once the sound lines are journalled, or it is clear that they will not be soon.
  v1::cluster::Written write(const v1::cluster::Write& request);

 private:
  std::shared_ptr<StreamWorker> worker_;
  FeedLog& log_;
  TagPattern pattern_;
  std::mutex mutex_;
  TagOwners owners_;
};

v1::cluster::Written written(int status, const std::string& message);

}  // namespace millwatch::influx
