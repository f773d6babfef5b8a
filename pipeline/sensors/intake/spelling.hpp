#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors {

/// Gives names the letter case of the known tags, if they are plainly the same table: two of its tags at least, and
/// over half. Otherwise `p` may be another sender's tag than `P`.
inline std::vector<std::string> spelled_as(const std::vector<std::string>& known, std::vector<std::string> names) {
  std::multimap<std::string, const std::string*> by_letters;
  for (const std::string& tag : known) by_letters.emplace(lower_case(tag), &tag);
  std::multiset<std::string> given;
  for (const std::string& name : names) given.insert(lower_case(name));
  const auto shared = std::ranges::count_if(by_letters, [&](const auto& tag) { return given.contains(tag.first); });
  if (shared < 2 || 2 * shared <= std::ssize(known)) return names;
  for (std::string& name : names) {
    const std::string letters = lower_case(name);
    if (by_letters.count(letters) == 1 && given.count(letters) == 1) name = *by_letters.find(letters)->second;
  }
  return names;
}

}  // namespace millwatch::sensors
