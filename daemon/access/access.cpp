#include "daemon/access/access.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <fstream>

#include "daemon/config/addresses.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/config/feeds.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::size_t kShortestToken = 16;
constexpr std::size_t kLongestToken = 1024;

/// Puts the place of the setting before any error.
template <class Read>
std::string read_for(const Settings& settings, const Setting& setting, const std::string& file, Read read) try {
  return read(file);
} catch (const InputError& error) {
  throw settings.error(setting, error.what());
}

std::string read_token(const std::string& file) {
  std::ifstream in(file);
  std::string text(kLongestToken + 1, '\0');
  text.resize(in.read(text.data(), std::ssize(text)).gcount());
  std::string token(trim(text));
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (token.size() >= kShortestToken && text.size() <= kLongestToken && std::ranges::all_of(token, is_plain))
    return token;
  throw InputError(
      fmt::format("{} {}; it must hold one line of {} to {} plain ASCII characters, as `openssl rand -hex 32` makes",
                  file, in.is_open() ? "has no usable token" : "cannot be read", kShortestToken, kLongestToken));
}

void check_certificate(const Settings& settings) {
  expect_together(settings, kTlsCertificate, kTlsKey);
  expect_together(settings, kTlsKey, kTlsCertificate);
  if (!settings.has(kTlsKey)) return;
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), settings.text(kTlsCertificate).c_str()) == 1 &&
      SSL_CTX_use_PrivateKey_file(tls.get(), settings.text(kTlsKey).c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(tls.get()) == 1) {
    return;
  }
  throw settings.error(
      kTlsCertificate,
      fmt::format("{} and {} must be readable PEM files of a certificate and its key, without a password",
                  settings.text(kTlsCertificate), settings.text(kTlsKey)));
}

void check_exposure(const Config& config) {
  if (config.settings.flag(kInsecure)) return;
  const auto expect = [](const Settings& settings, const Setting& address, bool safe, std::string_view remedy) {
    if (safe || !settings.has(address) || !is_public(settings.text(address))) return;
    throw settings.error(
        address, fmt::format("{} is {}, which reaches beyond this machine; set {}, or else insecure: true", address.key,
                             printable(settings.text(address)), remedy));
  };
  const Settings& top = config.settings;
  for (const Setting* socket : {&kListenIngest, &kListenEvents, &kListenControl}) {
    expect(top, *socket, top.has(kOwnKey), "access.key and list the clients' keys (see `millwatch keygen`)");
  }
  expect(top, kListenHttp, top.has(kTlsKey) && !top.list(kWatchTokens).empty(),
         "access.tls_certificate, tls_key and watch_tokens");
  const auto expect_tls = [](const Settings& settings, const Setting& url, const Server& server,
                             std::string_view scheme) {
    if (server.tls || !is_public(server.address())) return;
    throw settings.error(
        url, fmt::format("{} reaches beyond this machine, to {}; use {}://, or else set insecure: true", url.key,
                         server.address(), scheme));
  };
  for (const Server& server : nats_servers(top)) expect_tls(top, kNats, server, "tls");
  for (const StreamConfig& stream : config.streams) {
    if (stream.settings.has(kBroker)) expect_tls(stream.settings, kBroker, broker_of(stream.settings), "mqtts");
    for (const Setting* source : {&kSubscribe, &kPull}) {
      expect(stream.settings, *source, stream.settings.has(kServerKey), "server_key and access.key");
    }
  }
}

void check_login(const Settings& settings, const Setting& password, const Setting& authority) {
  read_password(settings, password);
  if (!settings.has(authority)) return;
  const std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store(X509_STORE_new(), X509_STORE_free);
  if (X509_STORE_load_file(store.get(), settings.text(authority).c_str()) != 1)
    throw settings.error(authority,
                         fmt::format("{} must be a readable PEM file of certificates", settings.text(authority)));
}

}  // namespace

std::string read_password(const Settings& settings, const Setting& setting) {
  if (!settings.has(setting)) return "";
  std::ifstream in(settings.text(setting));
  std::array<char, kLongestToken + 1> line{};
  std::string password = in.getline(line.data(), line.size()) ? line.data() : "";
  if (password.ends_with('\r')) password.pop_back();
  if (!password.empty()) return password;
  throw settings.error(
      setting, fmt::format("{} {}; its first line must be the password, of up to {} bytes", settings.text(setting),
                           in.is_open() ? "has no password" : "cannot be read", kLongestToken));
}

Access::Access(const Config& config) {
  const Settings& settings = config.settings;
  check_exposure(config);
  check_certificate(settings);
  for (const std::string& file : settings.list(kWatchTokens))
    watch_tokens.push_back(read_for(settings, kWatchTokens, file, read_token));
  for (const std::string& file : settings.list(kOperateTokens)) {
    const std::string own = read_for(settings, kOperateTokens, file, read_token);
    if (std::ranges::count(watch_tokens, own) > 0)
      throw settings.error(kOperateTokens,
                           file + " holds a token of access.watch_tokens, which is only to watch; make another");
    operate_tokens[own] = printable(std::filesystem::path(file).stem().string());
  }
  for (const std::string& file : settings.list(kFeedTokens))
    feed_tokens.push_back(read_for(settings, kFeedTokens, file, read_token));
  check_login(settings, kNatsPassword, kNatsAuthority);
  hosts.insert(lower_case(host_name()));
  for (const std::string& host : settings.list(kHosts)) {
    if (host.find_first_of(":/* ") != std::string::npos)
      throw settings.error(kHosts, fmt::format("access.hosts has '{}'; use {}", printable(host), kHosts.takes));
    hosts.insert(lower_case(host));
  }
  if (settings.has(kOwnKey)) secret_key = read_for(settings, kOwnKey, settings.text(kOwnKey), read_secret_key);

  for (const auto& [setting, right] :
       {std::pair(&kFeedKeys, Right::kFeed), std::pair(&kWatchKeys, Right::kWatch),
        std::pair(&kOperateKeys, Right::kWatch), std::pair(&kOperateKeys, Right::kOperate)}) {
    expect_together(settings, *setting, kOwnKey);
    for (const std::string& file : settings.list(*setting)) {
      holders.at(static_cast<std::size_t>(right))[read_for(settings, *setting, file, read_public_key)] =
          printable(std::filesystem::path(file).stem().string());
    }
  }
  for (const StreamConfig& stream : config.streams) {
    check_login(stream.settings, kMqttPassword, kMqttAuthority);
    ClientKeys& keys = sources[stream.name];
    if (!stream.settings.has(kServerKey)) continue;
    if (!stream.settings.has(kSubscribe) && !stream.settings.has(kPull))
      throw stream.settings.error(kServerKey, "server_key needs subscribe or pull too; a broker takes mqtt.ca_file");
    if (secret_key.empty()) throw stream.settings.error(kServerKey, "server_key needs access.key too");
    keys = {secret_key, read_for(stream.settings, kServerKey, stream.settings.text(kServerKey), read_public_key)};
  }
}

}  // namespace millwatch
