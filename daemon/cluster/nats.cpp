#include "daemon/cluster/nats.hpp"

#include <fmt/format.h>
#include <nats/nats.h>
#include <openssl/evp.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "daemon/access/access.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/runtime/clock.hpp"

namespace millwatch::cluster {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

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

std::string_view data_of(const natsMsg* message) {
  return {natsMsg_GetData(message), static_cast<std::size_t>(natsMsg_GetDataLength(message))};
}

std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (size < 0) throw NatsError("a message is not in base64");
  bytes.resize(size - std::ranges::count(text, '='));
  return bytes;
}

/// From the stream's leader. The library would ask any replica for the next message of a subject, and that of a 2.9
/// server which was killed as the leader can hold other messages under the same numbers, for good.
/// A stream that is gone has no messages.
std::optional<NatsMessage> stored(natsConnection* connection, const std::string& stream, const Json& wanted) try {
  natsMsg* raw = nullptr;
  const natsStatus status = natsConnection_RequestString(&raw, connection, ("$JS.API.STREAM.MSG.GET." + stream).c_str(),
                                                         wanted.dump().c_str(), kWaitMilliseconds);
  const Owned<natsMsg, natsMsg_Destroy> reply(raw);
  check(status);
  const Json answer = Json::parse(data_of(raw));
  if (const auto error = answer.find("error"); error != answer.end()) {
    const int code = error->value("err_code", 0);
    if (code == JSNoMessageFoundErr || code == JSStreamNotFoundErr) return std::nullopt;
    throw NatsError(error->at("description").get<std::string>());
  }
  const Json& message = answer.at("message");
  return NatsMessage{
      .subject = message.at("subject"), .data = from_base64(message.value("data", "")), .sequence = message.at("seq")};
} catch (const Json::exception& error) {
  throw NatsError(error.what());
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
    const natsStatus status = natsSubscription_NextMsg(&raw, subscription_.get(), wait / 1ms);
    if (status == NATS_TIMEOUT) return std::nullopt;
    const Owned<natsMsg, natsMsg_Destroy> message(raw);
    check(status);
    const char* reply = natsMsg_GetReply(raw);
    return NatsMessage{natsMsg_GetSubject(raw), reply != nullptr ? reply : "", std::string(data_of(raw))};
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
  config.DenyPurge = true;
  check(js_AddStream(nullptr, handles_->jetstream.get(), &config, nullptr, nullptr));
}

std::uint64_t Nats::append(const std::string& subject, std::string_view data, const std::string& id) {
  expect_connected(handles_->connection.get());
  jsPubOptions options{.MaxWait = kWaitMilliseconds, .MsgId = id.empty() ? nullptr : id.c_str()};
  jsPubAck* raw = nullptr;
  check(js_Publish(&raw, handles_->jetstream.get(), subject.c_str(), data.data(), static_cast<int>(data.size()),
                   &options, nullptr));
  const Owned<jsPubAck, jsPubAck_Destroy> receipt(raw);
  // A duplicate of a message that is still being replicated has no number yet.
  if (receipt->Sequence == 0) throw NatsError("the message is not stored yet");
  return receipt->Sequence;
}

std::optional<NatsMessage> Nats::last(const std::string& stream, const std::string& subject) {
  return stored(handles_->connection.get(), stream, {{"last_by_subj", subject}});
}

std::optional<NatsMessage> Nats::at(const std::string& stream, std::uint64_t sequence) {
  return stored(handles_->connection.get(), stream, {{"seq", sequence}});
}

std::optional<NatsMessage> Nats::next(const std::string& stream, const std::string& filter, std::uint64_t from) {
  return stored(handles_->connection.get(), stream, {{"seq", from}, {"next_by_subj", filter}});
}

void Nats::erase(const std::string& stream, std::uint64_t sequence) {
  expect_connected(handles_->connection.get());
  check(js_DeleteMsg(handles_->jetstream.get(), stream.c_str(), sequence, nullptr, nullptr));
}

}  // namespace millwatch::cluster
