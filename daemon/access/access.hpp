#pragma once

#include <array>
#include <map>
#include <set>

#include "daemon/access/keys.hpp"
#include "daemon/config/config.hpp"

namespace millwatch {

enum class Right { kFeed, kWatch, kOperate };
inline constexpr std::array<std::string_view, 3> kRightNames{"feed", "watch", "operate"};

/// Who may do what, from the files that the settings name.
struct Access {
  /// Throws InputError if a file will not do, or if an address reaches beyond this machine without protection.
  explicit Access(const Config& config);

  /// Empty if the sockets do not use CURVE.
  std::string secret_key;
  /// For each right: the public keys that have it, and their files' names.
  std::array<std::map<std::string, std::string>, kRightNames.size()> holders;
  /// By stream: for its `subscribe` and `pull` sockets.
  std::map<std::string, ClientKeys> sources;
  /// Empty if HTTP needs none.
  std::vector<std::string> watch_tokens;
  /// With their files' names.
  std::map<std::string, std::string> operate_tokens;
  std::vector<std::string> feed_tokens;
  /// The names that the console answers to without a token, in lower case.
  std::set<std::string> hosts{"localhost"};
};

/// From the file that the setting names, or "" if it names none. Throws InputError.
std::string read_password(const Settings& settings, const Setting& setting);

}  // namespace millwatch
