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

struct Server {
  std::string address() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
  }

  std::string host;
  int port = 0;
  bool tls = false;
};

struct Scheme {
  std::string_view name;
  int usual_port;
};

/// Of a URL that the setting gives. Throws InputError.
Server server_at(const Settings& settings, const Setting& setting, const std::string& url, Scheme plain, Scheme secure);

/// This machine's.
std::string host_name();

/// Throws InputError if one is set without the other.
void expect_together(const Settings& settings, const Setting& one, const Setting& other);

/// Whether other machines may reach this endpoint or HTTP address.
bool is_public(const std::string& address);

}  // namespace millwatch
