#include "daemon/feeds/mqtt/connection.hpp"

#include <mosquitto.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "daemon/access/access.hpp"
#include "daemon/config/feeds.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::mqtt {
namespace {

/// A broker that has gone without a word is missed after twice this.
constexpr int kKeepAliveSeconds = 10;
constexpr std::chrono::seconds kPatience{10};
constexpr int kRefusedSubscription = 0x80;
constexpr int kBadLogin = 4;
constexpr int kNotAuthorised = 5;

mosquitto* new_client(const std::string& id, void* owner) {
  [[maybe_unused]] static const int initialised = mosquitto_lib_init();
  mosquitto* client = mosquitto_new(id.empty() ? nullptr : id.c_str(), id.empty(), owner);
  if (client == nullptr)
    throw BadData(fmt::format("cannot make a client: {}", std::strerror(errno)), FeedProblem::kUnreachable);
  return client;
}

}  // namespace

Connection::Connection(const Settings& settings, std::vector<std::string> filters, Listener listener)
    : filters_(std::move(filters)),
      listener_(std::move(listener)),
      client_(new_client(settings.text(kClientId), this), mosquitto_destroy),
      deadline_(uptime() + kPatience) {
  set_callbacks();
  secure(settings);
  const Server broker = broker_of(settings);
  mosquitto_int_option(client_.get(), MOSQ_OPT_TCP_NODELAY, 1);
  check(mosquitto_connect_async(client_.get(), broker.host.c_str(), broker.port, kKeepAliveSeconds));
}

Connection::~Connection() {
  if (ready_) mosquitto_disconnect(client_.get());
}

void Connection::set_callbacks() {
  mosquitto* client = client_.get();
  mosquitto_connect_callback_set(
      client, [](mosquitto*, void* self, int code) { static_cast<Connection*>(self)->on_connect(code); });
  mosquitto_subscribe_callback_set(client, [](mosquitto*, void* owner, int, int count, const int* granted) {
    Connection& self = *static_cast<Connection*>(owner);
    const auto refused = static_cast<std::size_t>(std::find(granted, granted + count, kRefusedSubscription) - granted);
    self.ready_ = refused >= self.filters_.size();
    if (!self.ready_)
      self.refusal_.emplace(fmt::format("the broker forbids '{}'", printable(self.filters_[refused])),
                            FeedProblem::kForbidden);
  });
  mosquitto_publish_callback_set(
      client, [](mosquitto*, void* self, int id) { static_cast<Connection*>(self)->unconfirmed_.erase(id); });
  mosquitto_message_callback_set(client, [](mosquitto*, void* self, const mosquitto_message* message) {
    const std::string_view payload(static_cast<const char*>(message->payload), message->payloadlen);
    static_cast<Connection*>(self)->listener_({message->topic, payload, message->retain, tick_now()});
  });
  mosquitto_log_callback_set(client, [](mosquitto*, void* self, int level, const char* text) {
    std::string& error = static_cast<Connection*>(self)->tls_error_;
    if (level == MOSQ_LOG_ERR && error.empty()) error = text;
  });
}

void Connection::secure(const Settings& settings) {
  if (settings.has(kMqttUser)) {
    std::string password;
    try {
      password = read_password(settings, kMqttPassword);
    } catch (const InputError& error) {
      throw BadData(error.what(), FeedProblem::kForbidden);
    }
    check(mosquitto_username_pw_set(client_.get(), settings.text(kMqttUser).c_str(),
                                    password.empty() ? nullptr : password.c_str()));
  }
  if (!broker_of(settings).tls) return;
  check(settings.has(kMqttAuthority) ? mosquitto_tls_set(client_.get(), settings.text(kMqttAuthority).c_str(), nullptr,
                                                         nullptr, nullptr, nullptr)
                                     : mosquitto_int_option(client_.get(), MOSQ_OPT_TLS_USE_OS_CERTS, 1));
}

void Connection::on_connect(int code) {
  if (code == kBadLogin || code == kNotAuthorised) {
    refusal_.emplace("the broker refuses the login; check mqtt.user and mqtt.password_file", FeedProblem::kForbidden);
  } else if (code != 0) {
    refusal_.emplace(fmt::format("the broker says '{}'", mosquitto_connack_string(code)), FeedProblem::kUnreachable);
  } else if (ready_ = filters_.empty(); !ready_) {
    std::vector<char*> filters(filters_.size());
    std::ranges::transform(filters_, filters.begin(), [](std::string& filter) { return filter.data(); });
    mosquitto_subscribe_multiple(client_.get(), nullptr, static_cast<int>(filters.size()), filters.data(), 1, 0,
                                 nullptr);
  }
}

/// The library's own loop uses select(), which a daemon with many streams has too many files for.
void Connection::work(std::chrono::milliseconds wait, bool reads) {
  mosquitto* client = client_.get();
  const auto* tls = static_cast<const SSL*>(mosquitto_ssl_get(client));
  const bool pending = reads && tls != nullptr && SSL_pending(tls) > 0;
  pollfd socket{mosquitto_socket(client),
                static_cast<short>((reads ? POLLIN : 0) | (mosquitto_want_write(client) ? POLLOUT : 0))};
  if (socket.fd < 0) check(MOSQ_ERR_CONN_LOST);
  poll(&socket, 1, pending ? 0 : static_cast<int>(wait.count()));
  if (pending || (socket.revents & ~POLLOUT) != 0) check(mosquitto_loop_read(client, 1));
  if ((socket.revents & POLLOUT) != 0) check(mosquitto_loop_write(client, 1));
  check(mosquitto_loop_misc(client));
  if (!ready_ && uptime() > deadline_) throw BadData("the broker does not answer", FeedProblem::kUnreachable);
}

void Connection::publish(const std::string& topic, const std::string& payload, bool confirmed) {
  int id = 0;
  check(mosquitto_publish(client_.get(), &id, topic.c_str(), static_cast<int>(payload.size()), payload.data(),
                          confirmed ? 1 : 0, false));
  if (confirmed) unconfirmed_.insert(id);
}

void Connection::check(int result) {
  if (refusal_) throw BadData(*refusal_);
  if (result == MOSQ_ERR_SUCCESS) return;
  std::string why = mosquitto_strerror(result);
  if (why.ends_with('.')) why.pop_back();
  if (!tls_error_.empty()) why = tls_error_ + "; check mqtt.ca_file, and that the certificate names this host";
  throw BadData(ready_ ? fmt::format("the connection has ended ({})", why) : fmt::format("cannot connect ({})", why),
                FeedProblem::kUnreachable);
}

}  // namespace millwatch::mqtt
