#include "daemon/web/guard.hpp"

#include <arpa/inet.h>
#include <httplib.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "daemon/web/plant.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::web {
namespace {

bool is_same(std::string_view given, const std::string& token) {
  return !token.empty() && given.size() == token.size() && CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

/// Empty if it is of another scheme.
std::string credentials(const std::string& authorization, std::string_view scheme) {
  return lower_case(authorization).starts_with(scheme) ? authorization.substr(scheme.size()) : "";
}

bool bears(const std::string& authorization, const std::string& token) {
  return is_same(credentials(authorization, "bearer "), token);
}

/// InfluxDB's clients have a token, or a password in one of two places.
std::string secret_of(const httplib::Request& request) {
  const std::string authorization = request.get_header_value("Authorization");
  if (authorization.empty()) return request.get_param_value("p");
  std::string secret = credentials(authorization, "token ") + credentials(authorization, "bearer ");
  if (!secret.empty()) return secret;
  const std::string basic = credentials(authorization, "basic ");
  std::string login(basic.size() + 1, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(login.data()), reinterpret_cast<const unsigned char*>(basic.data()),
                  static_cast<int>(basic.size()));
  std::erase(login, '\0');
  return login.substr(login.find(':') + 1);
}

/// Another site can point a name of its own at this machine, and so pass for the console. It cannot do that with an
/// address, or with these names.
bool is_own_host(const std::string& host, const Access& access) {
  if (host.starts_with('[')) return true;
  const std::string name = host.substr(0, host.rfind(':'));
  in_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 || access.hosts.contains(name);
}

}  // namespace

Caller::Caller(const httplib::Request& request, const Access& access) {
  const std::string authorization = request.get_header_value("Authorization");
  for (const auto& [token, name] : access.operate_tokens) {
    if (!bears(authorization, token)) continue;
    may_operate = true;
    token_name = name;
  }
  // Keys keep the machine's own users out of the sockets, and HTTP must be no way round them.
  const bool open = access.watch_tokens.empty() && access.secret_key.empty();
  may_watch = open || may_operate || std::ranges::any_of(access.watch_tokens, [&](const std::string& token) {
                return bears(authorization, token);
              });
  may_scrape = may_watch || access.watch_tokens.empty();
  may_operate |= open && access.operate_tokens.empty();
}

void expect_own_site(const httplib::Request& request, const Access& access) {
  const std::string host = lower_case(request.get_header_value("Host"));
  // No other site has the token.
  if (access.watch_tokens.empty() && !is_own_host(host, access)) {
    throw HttpError(403, fmt::format("this daemon does not know itself as '{}'; use its address, or list the name in "
                                     "access.hosts",
                                     printable(host)));
  }
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  const std::string origin = lower_case(request.get_header_value("Origin"));
  // A browser that names the site is right even behind a proxy that rewrites the host.
  const bool own = site.empty() ? origin.empty() || origin == "http://" + host || origin == "https://" + host
                                : site == "same-origin" || site == "none";
  if (!own) throw HttpError(403, "pages of other sites may not use this API");
}

void expect_feeder(const httplib::Request& request, const Access& access) {
  if (access.feed_tokens.empty() && access.watch_tokens.empty() && access.secret_key.empty())
    return expect_own_site(request, access);
  const std::string secret = secret_of(request);
  if (std::ranges::none_of(access.feed_tokens, [&](const std::string& token) { return is_same(secret, token); })) {
    throw HttpError(401,
                    fmt::format("{} has {} token; send one of access.feed_tokens, as in 'Authorization: Token TOKEN'",
                                request.remote_addr, secret.empty() ? "no" : "a wrong"));
  }
}

}  // namespace millwatch::web
