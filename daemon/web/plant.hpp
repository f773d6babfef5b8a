#pragma once

#include <future>

#include "daemon/publish/control_server.hpp"
#include "daemon/publish/metrics.hpp"
#include "pipeline/core/stream.hpp"

namespace millwatch::web {

/// The daemon, as HTTP sees it. Every method is called from many threads.
class Plant {
 public:
  virtual ~Plant() = default;

  virtual Snapshot snapshot() const = 0;
  /// The same without the alarms and trends, of which there may be very many.
  virtual Snapshot vitals() const = 0;
  virtual const Publisher& publisher() const = 0;
  /// These two throw InputError if there is no such stream.
  virtual std::future<Sketch> view(const std::string& stream, const v1::ViewRequest& request) = 0;
  virtual void operate(const v1::Command& command, const Answer& answer) = 0;
};

/// Ends a request with this status and message.
struct HttpError : std::runtime_error {
  HttpError(int status, const std::string& message) : std::runtime_error(message), status(status) {}

  int status;
};

}  // namespace millwatch::web
