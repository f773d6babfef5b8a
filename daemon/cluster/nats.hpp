#pragma once

#include <memory>
#include <optional>

#include "pipeline/core/settings.hpp"

namespace millwatch::cluster {

/// It may work at another try.
class NatsError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct NatsMessage {
  std::string subject;
  std::string reply;
  std::string data;
  /// In its JetStream stream.
  std::uint64_t sequence = 0;
};

/// A connection to NATS, which mends itself. Each call is one try, and throws NatsError. Safe to share between threads.
class Nats {
 public:
  /// For one thread. It ends before its connection.
  class Inbox {
   public:
    virtual ~Inbox() = default;
    virtual const std::string& subject() const = 0;
    /// None if nothing has come in that time.
    virtual std::optional<NatsMessage> next(Duration wait) = 0;
  };

  /// Throws if no server takes it within some seconds.
  explicit Nats(const Settings& settings);
  ~Nats();

  /// Without a subject, it gets one of its own, for replies.
  std::unique_ptr<Inbox> listen(std::string subject = "");
  void publish(const std::string& subject, std::string_view data, const std::string& reply = "");

  /// Unless it is there.
  void make_stream(const std::string& stream, const std::string& subjects, int replicas);
  /// Returns its sequence number once most replicas have it. A try with the id of an earlier one adds nothing.
  /// Most must have none: a 2.9 server that alone takes one for a copy numbers all later ones wrongly.
  std::uint64_t append(const std::string& subject, std::string_view data, const std::string& id);
  /// These three are as the stream's leader has it.
  std::optional<NatsMessage> last(const std::string& stream, const std::string& subject);
  std::optional<NatsMessage> at(const std::string& stream, std::uint64_t sequence);
  /// The first from this sequence number on.
  std::optional<NatsMessage> next(const std::string& stream, const std::string& filter, std::uint64_t from);
  /// There is no purge: a 2.9 server that restarts repeats the purge of one subject for all of them.
  void erase(const std::string& stream, std::uint64_t sequence);

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace millwatch::cluster
