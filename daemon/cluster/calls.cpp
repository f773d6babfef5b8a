#include "daemon/cluster/calls.hpp"

#include <spdlog/spdlog.h>

#include "daemon/runtime/clock.hpp"

namespace millwatch::cluster {
namespace {

constexpr std::chrono::milliseconds kPoll{100};
constexpr std::size_t kMostUnfinished = 256;

/// Of several writers at once.
class Joiners {
 public:
  /// True if it completes one.
  bool add(const std::string& bytes, google::protobuf::MessageLite& whole) {
    wire::Part part;
    if (!part.ParseFromString(bytes)) return false;
    if (by_writer_.size() > kMostUnfinished) by_writer_.clear();
    const std::optional<std::string> joined = by_writer_[part.writer()].add(part);
    if (part.last()) by_writer_.erase(part.writer());
    return joined && whole.ParseFromString(*joined);
  }

 private:
  std::map<std::uint64_t, Joiner> by_writer_;
};

}  // namespace

void Calls::send(const google::protobuf::MessageLite& whole, const std::string& subject, const std::string& reply) {
  in_parts(whole, new_run_id(), 1,
           [&](const wire::Part& part) { nats_.publish(subject, part.SerializeAsString(), reply); });
}

void Calls::respond(const std::string& subject, const wire::Reply& reply) try {
  send(reply, subject, "");
} catch (const NatsError& error) {
  spdlog::debug("cannot answer another worker: {}", error.what());
}

void Calls::serve(int worker, Handler handler) {
  thread_ = std::jthread(
      [this, inbox = nats_.listen(subject_of(worker)), handler = std::move(handler)](const std::stop_token& stop) {
        for (Joiners joiners; !stop.stop_requested();) {
          try {
            const std::optional<NatsMessage> message = inbox->next(kPoll);
            if (wire::Request request; message && joiners.add(message->data, request))
              handler(request, [this, subject = message->reply](const wire::Reply& reply) { respond(subject, reply); });
          } catch (const NatsError&) {
            std::this_thread::sleep_for(kPoll);  // the other workers tell that this one does not answer
          }
        }
      });
}

wire::Reply Calls::ask(int worker, const wire::Request& request, const std::function<bool()>& go_on) {
  const auto inbox = nats_.listen();
  send(request, subject_of(worker), inbox->subject());
  for (Joiners joiners; true;) {
    const std::optional<NatsMessage> message = inbox->next(kPoll);
    if (wire::Reply reply; message && joiners.add(message->data, reply)) return reply;
    if (!message && !go_on()) throw NatsError("nothing comes from it through NATS");
  }
}

}  // namespace millwatch::cluster
