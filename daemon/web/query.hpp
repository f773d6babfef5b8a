#pragma once

#include <map>

#include "daemon/web/alarm_history.hpp"

namespace millwatch::web {

/// A request's parameters. Each method throws HttpError if its parameter will not do.
class Query {
 public:
  /// A misspelt name must not pass for no filter, so it takes only the `known` ones, and each once.
  Query(const std::multimap<std::string, std::string>& parameters, const std::vector<std::string>& known);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::string text(const std::string& name) const { return has(name) ? values_.at(name) : ""; }
  std::string required(const std::string& name) const;
  std::uint64_t number(const std::string& name, std::uint64_t fallback, std::uint64_t most) const;
  AlarmFilter filter() const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace millwatch::web
