#pragma once

#include <nlohmann/json.hpp>
#include <vector>

namespace millwatch::mqtt {

/// The members of a JSON object that have a part to play, by their keys. Each is null if there is none.
struct JsonMembers {
  /// The object must outlive it.
  JsonMembers(const nlohmann::json& object, bool in_list);

  /// Whether it is one of those below, and so no reading of its own.
  bool has_part(const nlohmann::json& member) const;

  const nlohmann::json* value = nullptr;
  const nlohmann::json* unit = nullptr;
  const nlohmann::json* time = nullptr;
  const nlohmann::json* quality = nullptr;
  const nlohmann::json* status = nullptr;
  /// Of the value's tag.
  const nlohmann::json* name = nullptr;
  /// All that tell one sensor or device from another, the widest first. The name is among them.
  std::vector<const nlohmann::json*> ids;
  /// One of those that may as well number the messages.
  const nlohmann::json* doubtful_id = nullptr;
};

}  // namespace millwatch::mqtt
