#include "daemon/access/keys.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cstring>
#include <fstream>
#include <regex>

#include "daemon/store/disk.hpp"
#include "pipeline/core/errors.hpp"

namespace millwatch {
namespace {

constexpr std::size_t kLargestFile = 4096;
using Z85 = std::array<char, 41>;

std::string read_key(const std::filesystem::path& file, const std::string& which, std::string_view suffix) {
  std::ifstream in(file, std::ios::binary);
  std::string text(kLargestFile, '\0');
  in.read(text.data(), kLargestFile);
  if (!in.is_open() || in.bad())
    throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  std::smatch found;
  std::array<std::uint8_t, 32> bytes{};
  if (!std::regex_search(text, found, std::regex(which + R"re(-key *= *"([!-~]{40})")re")) ||
      zmq_z85_decode(bytes.data(), found.str(1).c_str()) == nullptr) {
    throw InputError(
        fmt::format("{} holds no {} key; use a {} file from `millwatch keygen`", file.string(), which, suffix));
  }
  return found[1];
}

void write_new(const std::string& file, const std::string& text, mode_t mode) {
  const store::Descriptor out(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (out.is_open() && write(out.get(), text.data(), text.size()) == std::ssize(text)) return;
  throw InputError(fmt::format("cannot write {}: {}", file, std::strerror(errno)));
}

}  // namespace

std::string read_public_key(const std::filesystem::path& file) { return read_key(file, "public", ".pub"); }
std::string read_secret_key(const std::filesystem::path& file) { return read_key(file, "secret", ".key"); }

void write_new_keys(const std::string& name) {
  for (const std::string& file : {name + ".key", name + ".pub"}) {
    if (std::filesystem::exists(file)) throw InputError(file + " is there already; choose another name, or remove it");
  }
  Z85 open_key{};
  Z85 secret{};
  if (zmq_curve_keypair(open_key.data(), secret.data()) != 0) throw zmq::error_t();
  const std::string certificate = fmt::format("curve\n    public-key = \"{}\"\n", open_key.data());
  write_new(name + ".key",
            fmt::format("# Keep this file secret.\n{}    secret-key = \"{}\"\n", certificate, secret.data()), 0600);
  write_new(name + ".pub", certificate, 0644);
}

void ClientKeys::apply(zmq::socket_t& socket) const {
  if (secret.empty()) return;
  Z85 own{};
  if (zmq_curve_public(own.data(), secret.c_str()) != 0) throw zmq::error_t();
  socket.set(zmq::sockopt::curve_serverkey, server);
  socket.set(zmq::sockopt::curve_publickey, own.data());
  socket.set(zmq::sockopt::curve_secretkey, secret);
}

}  // namespace millwatch
