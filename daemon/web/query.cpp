#include "daemon/web/query.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>

#include "daemon/publish/event_text.hpp"
#include "daemon/web/plant.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::web {
namespace {

int value_of(const google::protobuf::EnumDescriptor& type, const std::string& name, const std::string& word) {
  const auto* value = type.FindValueByName(boost::to_upper_copy(word));
  if (value != nullptr && value->number() != 0) return value->number();
  std::vector<std::string> words;
  for (int i = 1; i < type.value_count(); ++i) words.push_back(type.value(i)->name());
  throw HttpError(400, fmt::format("{} is '{}'; use one of {}", name, printable(word), fmt::join(words, ", ")));
}

}  // namespace

Query::Query(const std::multimap<std::string, std::string>& parameters, const std::vector<std::string>& known) {
  for (const auto& [name, value] : parameters) {
    if (std::ranges::count(known, name) == 0) {
      throw HttpError(400, fmt::format("this route has no parameter '{}'; it takes {}", printable(name),
                                       known.empty() ? "none" : list_some(known, known.size())));
    }
    if (as_utf8(value) != value) throw HttpError(400, name + " is not in UTF-8");
    if (parameters.count(name) > 1) throw HttpError(400, name + " is given twice");
    if (!value.empty()) values_[name] = value;
  }
}

std::string Query::required(const std::string& name) const {
  if (!has(name)) throw HttpError(400, fmt::format("this route needs the parameter '{}'", name));
  return values_.at(name);
}

std::uint64_t Query::number(const std::string& name, std::uint64_t fallback, std::uint64_t most) const {
  if (!has(name)) return fallback;
  const std::string& digits = values_.at(name);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc{} && end == digits.data() + digits.size() && number <= most) return number;
  throw HttpError(400, fmt::format("{} is '{}'; use a whole number from 0 to {}", name, printable(digits), most));
}

AlarmFilter Query::filter() const {
  using v1::Alarm;
  AlarmFilter filter{text("stream"), text("id"), lower_case(trim(text("text")))};
  if (has("priority"))
    filter.least = static_cast<Alarm::Priority>(value_of(*Alarm::Priority_descriptor(), "priority", text("priority")));
  std::vector<std::string> states;
  if (has("state")) boost::split(states, values_.at("state"), boost::is_any_of(","));
  for (const std::string& state : states)
    filter.states.push_back(static_cast<Alarm::State>(value_of(*Alarm::State_descriptor(), "state", state)));
  return filter;
}

}  // namespace millwatch::web
