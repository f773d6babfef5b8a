#pragma once

#include <filesystem>
#include <string>
#include <zmq.hpp>

namespace millwatch {

/// CURVE keys are kept as 40 characters of Z85, in the certificate files that CZMQ and pyzmq read too.
/// These throw InputError.
std::string read_public_key(const std::filesystem::path& file);
std::string read_secret_key(const std::filesystem::path& file);

/// Writes NAME.key, which only its owner can read, and NAME.pub. Throws InputError if either is there already.
void write_new_keys(const std::string& name);

/// What a client shows a server that uses CURVE, and what it expects of it. Empty for one that does not.
struct ClientKeys {
  std::string secret;
  std::string server;

  void apply(zmq::socket_t& socket) const;
  /// To end a message on a daemon that does not answer. One that turns a key down says nothing either.
  std::string_view hint() const {
    return secret.empty() ? "If it has access.key set, give --key and --server-key"
                          : "If so, check --server-key, and that the daemon lists your key with this right";
  }
};

}  // namespace millwatch
