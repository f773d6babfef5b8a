#pragma once

#include <future>

#include "daemon/publish/control_server.hpp"
#include "daemon/publish/metrics.hpp"
#include "pipeline/core/stream.hpp"

namespace millwatch {
namespace v1 {
class Overview;
namespace cluster {
class Write;
class Written;
}  // namespace cluster
}  // namespace v1

namespace web {

struct AlarmList;

/// How long a request waits for a busy stream.
inline constexpr std::chrono::seconds kPatience{10};

/// The daemon or its cluster, as consoles see it. Every method is called from many threads.
class Plant {
 public:
  virtual ~Plant() = default;

  virtual Snapshot snapshot() const = 0;
  /// The same without the alarms and trends, of which there may be very many.
  virtual Snapshot vitals() const = 0;
  virtual FeedLog& feed_log() = 0;
  virtual const Records& records() const = 0;
  virtual v1::Status status() const = 0;
  virtual v1::Overview overview(const AlarmList& alarms) const = 0;
  /// These three throw InputError if there is no such stream.
  virtual std::future<Sketch> view(const std::string& stream, const v1::ViewRequest& request) = 0;
  virtual void serve(const v1::ControlRequest& request, const Answer& answer) = 0;
  virtual v1::cluster::Written write(const v1::cluster::Write& request) = 0;
};

/// Ends a request with this status and message.
struct HttpError : std::runtime_error {
  HttpError(int status, const std::string& message) : std::runtime_error(message), status(status) {}

  int status;
};

inline HttpError too_large(std::size_t most_bytes) {
  return {413, fmt::format("the body may take up to {}", format_bytes(static_cast<std::int64_t>(most_bytes)))};
}

}  // namespace web
}  // namespace millwatch
