#pragma once

#include "daemon/feeds/samples.hpp"
#include "daemon/feeds/sockets.hpp"
#include "daemon/runtime/stream_worker.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch {

/// Puts a message of one of the daemon's own feeds in the stream's queue. False if that is full.
inline bool deliver(StreamWorker& worker, std::string_view feed, const Samples& samples,
                    std::function<void(Outcome)> settled) {
  Delivery delivery{.header = samples.header,
                    .frame = {samples.values.data(), samples.values.size() * sizeof(double)},
                    .settled = std::move(settled)};
  delivery.header.set_source(std::string(feed));
  delivery.bytes = queued_size(delivery.header, delivery.frame.size());
  return worker.offer(std::move(delivery));
}

/// How long after its last value a tag still belongs to the origin of that.
inline Duration ownership_span(const StreamConfig& stream) {
  return stream.is_sensors() ? 10 * stream.settings.duration(sensors::kInterval) : std::chrono::hours{2};
}

}  // namespace millwatch
