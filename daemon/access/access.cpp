#include "daemon/access/access.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "daemon/config/addresses.hpp"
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

void expect_together(const Settings& settings, const Setting& one, const Setting& other) {
  if (settings.has(one) && !settings.has(other))
    throw settings.error(one, fmt::format("{} needs {} too", one.key, other.key));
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
  expect(top, kListenHttp, top.has(kTlsKey) && top.has(kTokenFile), "access.tls_certificate, tls_key and token_file");
  for (const StreamConfig& stream : config.streams) {
    for (const Setting* source : {&kSubscribe, &kPull}) {
      expect(stream.settings, *source, stream.settings.has(kSourceKey), "source_key and access.key");
    }
  }
}

}  // namespace

Access::Access(const Config& config) {
  const Settings& settings = config.settings;
  check_exposure(config);
  check_certificate(settings);
  if (settings.has(kTokenFile)) token = read_for(settings, kTokenFile, settings.text(kTokenFile), read_token);
  for (const std::string& file : settings.list(kOperateTokens)) {
    const std::string own = read_for(settings, kOperateTokens, file, read_token);
    if (own == token)
      throw settings.error(kOperateTokens,
                           file + " holds the token of access.token_file, which is only to watch; make another");
    operate_tokens[own] = printable(std::filesystem::path(file).stem().string());
  }
  if (std::array<char, 256> name{}; gethostname(name.data(), name.size() - 1) == 0)
    hosts.insert(lower_case(name.data()));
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
    ClientKeys& keys = sources[stream.name];
    if (!stream.settings.has(kSourceKey)) continue;
    if (secret_key.empty()) throw stream.settings.error(kSourceKey, "source_key needs access.key too");
    keys = {secret_key, read_for(stream.settings, kSourceKey, stream.settings.text(kSourceKey), read_public_key)};
  }
}

}  // namespace millwatch
