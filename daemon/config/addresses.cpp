#include "daemon/config/addresses.hpp"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "daemon/config/daemon_settings.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::string_view kTcp = "tcp://";
constexpr std::string_view kIpc = "ipc://";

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

}  // namespace

HostPort http_address(const Settings& settings) {
  const std::string address = settings.text(kListenHttp);
  if (const auto parts = split(address)) return *parts;
  throw settings.error(kListenHttp, fmt::format("{} is '{}'; use HOST:PORT, as in {}", kListenHttp.key,
                                                printable(address), kListenHttp.fallback));
}

void check_endpoint(const Settings& settings, const Setting& setting) {
  const std::string endpoint = settings.text(setting);
  if (endpoint.starts_with(kIpc) || (endpoint.starts_with(kTcp) && split(endpoint.substr(kTcp.size())))) return;
  throw settings.error(setting,
                       fmt::format("{} is '{}'; use tcp://HOST:PORT or ipc://PATH", setting.key, printable(endpoint)));
}

bool is_public(const std::string& address) {
  const auto parts = split(address.starts_with(kTcp) ? address.substr(kTcp.size()) : address);
  return parts && !parts->host.starts_with("127.") && parts->host != "::1" && parts->host != "localhost";
}

}  // namespace millwatch
