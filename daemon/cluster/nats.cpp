#include "daemon/cluster/nats.hpp"

#include <fmt/format.h>
#include <nats/nats.h>

#include <thread>

#include "daemon/access/access.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/runtime/clock.hpp"

namespace millwatch::cluster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kConnectPatience = 10s;
/// A request that was on its way to a leader that has died gets no answer.
constexpr std::int64_t kWaitMilliseconds = 2000;
constexpr Duration kDuplicateWindow = 30s;

template <class Object, void (*kDestroy)(Object*)>
using Owned = std::unique_ptr<Object, std::integral_constant<decltype(kDestroy), kDestroy>>;

void check(natsStatus status) {
  if (status == NATS_OK) return;
  const char* details = nats_GetLastError(nullptr);
  // They begin with a place in the library's source.
  const std::string_view text = details != nullptr ? details : "";
  const std::size_t start = text.find("): ");
  throw NatsError(start != std::string_view::npos && status != NATS_TIMEOUT && status != NATS_NO_RESPONDERS
                      ? std::string(text.substr(start + 3))
                      : natsStatus_GetText(status));
}

/// The library would keep a message, which might then take effect long after it was said to have failed.
void expect_connected(natsConnection* connection) {
  if (natsConnection_Status(connection) != NATS_CONN_STATUS_CONNECTED)
    throw NatsError("there is no connection to NATS");
}

/// Of a call that gives a message, or says that there is none.
std::optional<NatsMessage> taken(natsStatus status, natsStatus none, natsMsg* const& raw) {
  if (status == none) return std::nullopt;
  const Owned<natsMsg, natsMsg_Destroy> message(raw);
  check(status);
  const char* reply = natsMsg_GetReply(raw);
  return NatsMessage{natsMsg_GetSubject(raw), reply != nullptr ? reply : "",
                     std::string(std::string_view(natsMsg_GetData(raw), natsMsg_GetDataLength(raw))),
                     natsMsg_GetSequence(raw)};
}

/// A stream that is gone has no messages.
template <class Place>
std::optional<NatsMessage> stored(natsStatus (*get)(natsMsg**, jsCtx*, const char*, Place, jsOptions*, jsErrCode*),
                                  jsCtx* jetstream, const std::string& stream, Place place) {
  natsMsg* raw = nullptr;
  jsErrCode code = JSNoMessageFoundErr;
  const natsStatus status = get(&raw, jetstream, stream.c_str(), place, nullptr, &code);
  return code == JSStreamNotFoundErr ? std::nullopt : taken(status, NATS_NOT_FOUND, raw);
}

class Subscription final : public Nats::Inbox {
 public:
  Subscription(natsConnection* connection, std::string subject) : subject_(std::move(subject)) {
    natsSubscription* raw = nullptr;
    check(natsConnection_SubscribeSync(&raw, connection, subject_.c_str()));
    subscription_.reset(raw);
    check(natsSubscription_SetPendingLimits(raw, -1, -1));
  }

  const std::string& subject() const override { return subject_; }

  std::optional<NatsMessage> next(Duration wait) override {
    natsMsg* raw = nullptr;
    return taken(natsSubscription_NextMsg(&raw, subscription_.get(), wait / 1ms), NATS_TIMEOUT, raw);
  }

 private:
  std::string subject_;
  Owned<natsSubscription, natsSubscription_Destroy> subscription_;
};

Owned<natsOptions, natsOptions_Destroy> options_of(const Settings& settings) {
  natsOptions* raw = nullptr;
  check(natsOptions_Create(&raw));
  Owned<natsOptions, natsOptions_Destroy> options(raw);
  const std::vector<Server> servers = nats_servers(settings);
  std::vector<std::string> urls(servers.size());
  std::ranges::transform(servers, urls.begin(), [](const Server& server) { return "nats://" + server.address(); });
  std::vector<const char*> pointers(urls.size());
  std::ranges::transform(urls, pointers.begin(), &std::string::c_str);
  check(natsOptions_SetServers(raw, pointers.data(), static_cast<int>(pointers.size())));
  check(natsOptions_SetName(raw, "millwatch"));
  check(natsOptions_SetMaxReconnect(raw, -1));
  check(natsOptions_SetReconnectWait(raw, 200));
  check(natsOptions_SetPingInterval(raw, 2000));
  check(natsOptions_SetSendAsap(raw, true));
  if (settings.has(kNatsUser))
    check(
        natsOptions_SetUserInfo(raw, settings.text(kNatsUser).c_str(), read_password(settings, kNatsPassword).c_str()));
  if (servers[0].tls) check(natsOptions_SetSecure(raw, true));
  if (settings.has(kNatsAuthority))
    check(natsOptions_LoadCATrustedCertificates(raw, settings.text(kNatsAuthority).c_str()));
  return options;
}

}  // namespace

struct Nats::Handles {
  Owned<natsConnection, natsConnection_Destroy> connection;
  Owned<jsCtx, jsCtx_Destroy> jetstream;
};

Nats::Nats(const Settings& settings) try : handles_(std::make_unique<Handles>()) {
  const auto options = options_of(settings);
  natsConnection* connection = nullptr;
  natsStatus status = NATS_OK;
  for (const Duration end = uptime() + kConnectPatience;
       (status = natsConnection_Connect(&connection, options.get())) == NATS_NO_SERVER && uptime() < end;)
    std::this_thread::sleep_for(200ms);
  check(status);
  handles_->connection.reset(connection);
  jsOptions waiting{.Wait = kWaitMilliseconds};
  jsCtx* jetstream = nullptr;
  check(natsConnection_JetStream(&jetstream, connection, &waiting));
  handles_->jetstream.reset(jetstream);
} catch (const NatsError& error) {
  throw std::runtime_error(
      fmt::format("cannot join NATS at {}: {}; check cluster.nats, user, password_file and ca_file",
                  fmt::join(settings.list(kNats), ", "), error.what()));
}

Nats::~Nats() = default;

std::unique_ptr<Nats::Inbox> Nats::listen(std::string subject) {
  if (subject.empty()) subject = fmt::format("_INBOX.{:x}", new_run_id());
  return std::make_unique<Subscription>(handles_->connection.get(), std::move(subject));
}

void Nats::publish(const std::string& subject, std::string_view data, const std::string& reply) {
  natsConnection* connection = handles_->connection.get();
  expect_connected(connection);
  const int size = static_cast<int>(data.size());
  check(reply.empty() ? natsConnection_Publish(connection, subject.c_str(), data.data(), size)
                      : natsConnection_PublishRequest(connection, subject.c_str(), reply.c_str(), data.data(), size));
}

void Nats::make_stream(const std::string& stream, const std::string& subjects, int replicas) {
  jsStreamInfo* info = nullptr;
  const natsStatus status = js_GetStreamInfo(&info, handles_->jetstream.get(), stream.c_str(), nullptr, nullptr);
  jsStreamInfo_Destroy(info);
  if (status != NATS_NOT_FOUND) return check(status);
  jsStreamConfig config;
  check(jsStreamConfig_Init(&config));
  const char* filter = subjects.c_str();
  config.Name = stream.c_str();
  config.Subjects = &filter;
  config.SubjectsLen = 1;
  config.Storage = js_FileStorage;
  config.Replicas = replicas;
  config.Discard = js_DiscardNew;  // should someone give it a limit, nothing that is needed may go
  config.Duplicates = kDuplicateWindow.count();
  config.AllowDirect = true;
  config.DenyPurge = true;
  check(js_AddStream(nullptr, handles_->jetstream.get(), &config, nullptr, nullptr));
}

std::uint64_t Nats::append(const std::string& subject, const std::string& id, std::string_view data) {
  expect_connected(handles_->connection.get());
  jsPubOptions options{.MaxWait = kWaitMilliseconds, .MsgId = id.c_str()};
  jsPubAck* raw = nullptr;
  check(js_Publish(&raw, handles_->jetstream.get(), subject.c_str(), data.data(), static_cast<int>(data.size()),
                   &options, nullptr));
  const Owned<jsPubAck, jsPubAck_Destroy> receipt(raw);
  // A duplicate of a message that is still being replicated has no number yet.
  if (receipt->Sequence == 0) throw NatsError("the message is not stored yet");
  return receipt->Sequence;
}

std::optional<NatsMessage> Nats::last(const std::string& stream, const std::string& subject) {
  return stored(js_GetLastMsg, handles_->jetstream.get(), stream, subject.c_str());
}

std::optional<NatsMessage> Nats::at(const std::string& stream, std::uint64_t sequence) {
  return stored(js_GetMsg, handles_->jetstream.get(), stream, sequence);
}

std::optional<NatsMessage> Nats::next(const std::string& stream, const std::string& filter, std::uint64_t from) {
  jsDirectGetMsgOptions wanted{.Sequence = from, .NextBySubject = filter.c_str()};
  natsMsg* raw = nullptr;
  return taken(js_DirectGetMsg(&raw, handles_->jetstream.get(), stream.c_str(), nullptr, &wanted), NATS_NOT_FOUND, raw);
}

void Nats::erase(const std::string& stream, std::uint64_t sequence) {
  expect_connected(handles_->connection.get());
  check(js_DeleteMsg(handles_->jetstream.get(), stream.c_str(), sequence, nullptr, nullptr));
}

}  // namespace millwatch::cluster
