#include "daemon/config/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/un.h>
#include <unistd.h>

#include <charconv>
#include <optional>
#include <regex>

#include "daemon/config/daemon_settings.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::string_view kTcp = "tcp://";
constexpr std::string_view kIpc = "ipc://";
constexpr std::size_t kLongestUrl = 512;

std::optional<HostPort> split(std::string_view address) {
  const auto colon = address.rfind(':');
  if (colon == 0 || colon == std::string_view::npos || address.find('/') != std::string_view::npos) return std::nullopt;
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string_view digits = address.substr(colon + 1);
  std::uint16_t port = 0;
  const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (digits != "*" && (error != std::errc{} || rest != digits.end())) return std::nullopt;
  return HostPort{std::string(host), port};
}

/// What ZeroMQ would refuse to connect to must be found here, before a reload has begun to apply it.
bool is_usable(std::string_view endpoint, bool connects) {
  if (endpoint.starts_with(kIpc)) {
    const std::string_view path = endpoint.substr(kIpc.size());
    return !path.empty() && path != "@" && path.size() < sizeof(sockaddr_un::sun_path);
  }
  if (!endpoint.starts_with(kTcp) || !split(endpoint.substr(kTcp.size()))) return false;
  static const std::regex peer(R"([a-zA-Z\d\[:][\w.:%;*\[\]-]*\d)");
  return !connects ||
         (endpoint.size() <= kLongestUrl && std::regex_match(endpoint.begin() + kTcp.size(), endpoint.end(), peer));
}

}  // namespace

HostPort http_address(const Settings& settings) {
  const std::string address = settings.text(kListenHttp);
  if (const auto parts = split(address)) return *parts;
  throw settings.error(kListenHttp, fmt::format("{} is '{}'; use HOST:PORT, as in {}", kListenHttp.key,
                                                printable(address), kListenHttp.fallback));
}

void check_endpoint(const Settings& settings, const Setting& setting) {
  const std::string endpoint = settings.text(setting);
  if (is_usable(endpoint, &setting == &kSubscribe || &setting == &kPull)) return;
  throw settings.error(setting,
                       fmt::format("{} is '{}'; use tcp://HOST:PORT or ipc://PATH", setting.key, printable(endpoint)));
}

std::vector<Url> alertmanager_urls(const Settings& settings) {
  static const std::regex form(
      R"((https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?)((?:/[\w.~-]+)*?)(?:/api/v2/alerts)?/?)");
  std::vector<Url> urls;
  for (const std::string& text : settings.list(kAlertmanager)) {
    std::smatch parts;
    if (text.size() > kLongestUrl || !std::regex_match(text, parts, form)) {
      throw settings.error(kAlertmanager,
                           fmt::format("alertmanager has '{}'; use {}", printable(text), kAlertmanager.takes));
    }
    urls.push_back({parts[1], parts[2]});
  }
  return urls;
}

Server server_at(const Settings& settings, const Setting& setting, const std::string& url, Scheme plain,
                 Scheme secure) {
  static const std::regex form(R"((\w+)://(?:([\w.-]+)|\[([\da-fA-F:]+)\])(?::(\d{1,5}))?/?)");
  std::smatch parts;
  if (url.size() <= kLongestUrl && std::regex_match(url, parts, form)) {
    const std::string scheme = lower_case(parts[1].str());
    const bool tls = scheme == secure.name;
    const int port = parts[4].matched ? std::stoi(parts[4]) : (tls ? secure : plain).usual_port;
    if ((tls || scheme == plain.name) && port > 0 && port <= UINT16_MAX)
      return {parts[parts[2].matched ? 2 : 3], port, tls};
  }
  // A password must not reach the log.
  if (url.find('@') != std::string::npos)
    throw settings.error(setting, fmt::format("{} takes no login; set user and password_file beside it", setting.key));
  throw settings.error(setting, fmt::format("{} has '{}'; use {}", setting.key, printable(url), setting.takes));
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void expect_together(const Settings& settings, const Setting& one, const Setting& other) {
  if (settings.has(one) && !settings.has(other))
    throw settings.error(one, fmt::format("{} needs {} too", one.key, other.key));
}

bool is_public(const std::string& address) {
  if (address.starts_with(kIpc)) return false;
  const std::string host = split(address.starts_with(kTcp) ? address.substr(kTcp.size()) : address).value().host;
  in_addr number{};
  const bool loopback = inet_pton(AF_INET, host.c_str(), &number) == 1 && host.starts_with("127.");
  return !loopback && host != "::1" && host != "localhost";
}

}  // namespace millwatch
