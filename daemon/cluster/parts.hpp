#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "millwatch/v1/cluster.pb.h"

namespace millwatch::cluster {

namespace wire = v1::cluster;

/// NATS takes 1 MiB unless it is told otherwise.
inline constexpr std::size_t kPartBytes = 512 << 10;

inline void in_parts(const google::protobuf::MessageLite& whole, std::uint64_t writer, std::uint64_t number,
                     const std::function<void(const wire::Part&)>& send) {
  const std::string bytes = whole.SerializeAsString();
  wire::Part part;
  part.set_writer(writer);
  part.set_number(number);
  for (std::size_t done = 0; !part.last(); done += kPartBytes, part.set_index(part.index() + 1)) {
    part.set_data(bytes.substr(done, kPartBytes));
    part.set_last(done + kPartBytes >= bytes.size());
    send(part);
  }
}

/// Joins the parts of one writer. It passes over those that come twice, and wholes that were never finished.
class Joiner {
 public:
  std::optional<std::string> add(const wire::Part& part) {
    if (part.number() > number_) *this = Joiner(part.number());
    if (part.number() != number_ || part.index() != next_) return std::nullopt;
    ++next_;
    bytes_ += part.data();
    return part.last() ? std::optional(std::exchange(bytes_, {})) : std::nullopt;
  }

  explicit Joiner(std::uint64_t number = 0) : number_(number) {}

 private:
  std::uint64_t number_;
  std::uint32_t next_ = 0;
  std::string bytes_;
};

}  // namespace millwatch::cluster
