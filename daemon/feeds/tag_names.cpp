#include "daemon/feeds/tag_names.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <ranges>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::size_t kLongestName = 256;
constexpr std::size_t kMostOwners = 65536;

}  // namespace

TagPattern::TagPattern(std::string_view text) {
  const bool given = !text.empty();
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::size_t close = text.find('}', open);
    if (close == std::string_view::npos || close == open + 1) throw InputError("each { needs a name and a }");
    texts_.emplace_back(text.substr(0, open));
    keys_.emplace_back(text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
  texts_.emplace_back(text);
  if (given && keys_.empty()) throw InputError("all values would get one name; use a template such as \"{field}\"");
}

std::string TagPattern::fill(const Lookup& lookup) const {
  std::string name = texts_[0];
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const std::optional<std::string_view> value = lookup(keys_[i]);
    if (!value) throw BadData(fmt::format("it has no '{}' for the template of the tags' names", printable(keys_[i])));
    if (!value->empty()) name.append(value->substr(0, kLongestName + 1)).append(texts_[i + 1]);
  }
  return name;
}

void TagOwners::claim(const std::string& tag, const Origin& origin, TimePoint time) {
  auto found = owners_.find(tag);
  if (found == owners_.end()) {
    if (tag.empty() || !is_printable(tag, kLongestName) || !utf8::is_valid(tag.begin(), tag.end())) {
      throw BadData(fmt::format("'{}' cannot name a tag; use 1 to {} bytes of UTF-8 without control characters",
                                printable(tag), kLongestName));
    }
    if (owners_.size() == kMostOwners) owners_.clear();
    found = owners_.emplace(tag, Owner{origin.hash, printable(origin.name), time}).first;
  }
  Owner& owner = found->second;
  if (owner.hash != origin.hash) {
    if (std::chrono::abs(time - owner.time) <= memory_) {
      throw BadData(fmt::format("the tag '{}' comes from '{}' already, so that of '{}' is dropped; set {} to a "
                                "template that tells them apart",
                                tag, owner.name, printable(origin.name), remedy_),
                    FeedProblem::kClash);
    }
    owner = {origin.hash, printable(origin.name)};
  }
  owner.time = time;
}

std::vector<std::string_view> levels_of(std::string_view topic) {
  std::vector<std::string_view> levels;
  for (const auto level : std::views::split(topic, '/')) levels.emplace_back(level.begin(), level.end());
  return levels;
}

}  // namespace millwatch
