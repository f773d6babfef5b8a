#include "daemon/feeds/mqtt/json_members.hpp"

#include <map>

#include "pipeline/core/text.hpp"

namespace millwatch::mqtt {

using nlohmann::json;

JsonMembers::JsonMembers(const json& object, bool in_list) {
  std::map<std::string, const json*, std::less<>> by_key;
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    std::string key = lower_case(entry.key());
    std::erase(key, '_');
    by_key.try_emplace(std::move(key), &*entry);
  }
  const auto first_of = [&](std::initializer_list<std::string_view> keys) -> const json* {
    for (const std::string_view key : keys) {
      if (const auto found = by_key.find(key); found != by_key.end()) return found->second;
    }
    return nullptr;
  };

  if (!in_list) doubtful_id = first_of({"id"});
  for (const char* key : {"tag", "tagname", "name", "sensor", "tagid", "nodeid", "id"}) {
    const json* found = first_of({key});
    if (name == nullptr && found != nullptr && (found->is_string() || (found->is_number() && found != doubtful_id)))
      name = found;
  }
  // Alone, these letters may be a voltage and a temperature.
  const bool terse = name != nullptr && object.contains("v") && object.contains("t");
  value = first_of({terse ? "v" : "value"});
  unit = first_of({"unit"});
  time = terse ? first_of({"t"}) : first_of({"sourcetimestamp", "time", "timestamp", "ts"});
  quality = value != nullptr ? first_of({"quality", "q"}) : first_of({"quality"});
  status = value != nullptr ? first_of({"statuscode", "status"}) : first_of({"statuscode"});
  if (value == nullptr || !value->is_primitive()) name = nullptr;

  for (const std::string_view key :
       {"device", "deviceid", "sensorid", "id", "nodeid", "tagid", "sensor", "name", "tagname", "tag"}) {
    const json* found = first_of({key});
    // In {"sensor": 21.5}, the number is the reading.
    const bool may_count = value != nullptr || in_list || key.ends_with("id");
    if (found != nullptr && (found->is_string() || (found->is_number() && may_count))) ids.push_back(found);
  }
}

bool JsonMembers::has_part(const json& member) const {
  return &member == time || &member == quality || &member == status || std::ranges::count(ids, &member) > 0;
}

}  // namespace millwatch::mqtt
