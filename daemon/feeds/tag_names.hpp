#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "daemon/feeds/feed_log.hpp"
#include "pipeline/core/settings.hpp"

namespace millwatch {

/// A template such as "{device}/{field}".
class TagPattern {
 public:
  using Lookup = std::function<std::optional<std::string_view>(const std::string& key)>;

  /// Throws InputError.
  explicit TagPattern(std::string_view text);

  bool empty() const { return keys_.empty(); }
  const std::vector<std::string>& keys() const { return keys_; }
  /// An empty value takes the text after it along. Throws BadData if there is none for a key.
  std::string fill(const Lookup& lookup) const;

 private:
  std::vector<std::string> keys_;
  /// Before each key, and after the last.
  std::vector<std::string> texts_;
};

/// A series, topic or device that values come from.
struct Origin {
  explicit Origin(std::string text) : name(std::move(text)), hash(std::hash<std::string>()(name)) {}

  std::string name;
  std::size_t hash;
};

/// Keeps two origins from feeding one tag, which would mix two sensors without a word.
class TagOwners {
 public:
  /// `remedy` is the setting that would tell them apart. A tag is free again after `memory` without a value.
  TagOwners(const Setting& remedy, Duration memory) : remedy_(remedy.key), memory_(memory) {}

  /// Throws BadData, also if the name will not do for a tag.
  void claim(const std::string& tag, const Origin& origin, TimePoint time);

 private:
  struct Owner {
    std::size_t hash = 0;
    std::string name;
    TimePoint time;
  };

  std::string_view remedy_;
  Duration memory_;
  std::unordered_map<std::string, Owner> owners_;
};

/// Of an MQTT topic.
std::vector<std::string_view> levels_of(std::string_view topic);

}  // namespace millwatch
