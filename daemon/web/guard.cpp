#include "daemon/web/guard.hpp"

#include <arpa/inet.h>
#include <httplib.h>
#include <openssl/crypto.h>

#include "daemon/web/plant.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::web {
namespace {

bool bears(const std::string& authorization, const std::string& token) {
  constexpr std::string_view kScheme = "bearer ";
  return !token.empty() && authorization.size() == kScheme.size() + token.size() &&
         lower_case(authorization).starts_with(kScheme) &&
         CRYPTO_memcmp(&authorization[kScheme.size()], token.data(), token.size()) == 0;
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
  const bool open = access.token.empty() && access.secret_key.empty();
  may_watch = open || may_operate || bears(authorization, access.token);
  may_scrape = may_watch || access.token.empty();
  may_operate |= open && access.operate_tokens.empty();
}

void expect_own_site(const httplib::Request& request, const Access& access) {
  const std::string host = lower_case(request.get_header_value("Host"));
  // No other site has the token.
  if (access.token.empty() && !is_own_host(host, access)) {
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

}  // namespace millwatch::web
