#pragma once

#include <string>

#include "pipeline/core/settings.hpp"

namespace millwatch {

struct HostPort {
  std::string host;
  /// 0 for any free one.
  int port = 0;
};

/// Of `listen.http`. Throws InputError.
HostPort http_address(const Settings& settings);

/// Throws InputError unless the setting is a tcp:// or ipc:// endpoint.
void check_endpoint(const Settings& settings, const Setting& setting);

struct Url {
  /// "http://HOST:PORT".
  std::string origin;
  /// What comes before Alertmanager's own paths.
  std::string prefix;
};

/// Throws InputError.
std::vector<Url> alertmanager_urls(const Settings& settings);

/// Whether other machines may reach this endpoint or HTTP address.
bool is_public(const std::string& address);

}  // namespace millwatch
