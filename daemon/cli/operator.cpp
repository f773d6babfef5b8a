#include <fmt/core.h>

#include <algorithm>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/config.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {

v1::Command OperatorOptions::command(const std::string& to_stream, v1::Action::Verb verb,
                                     const std::string& target) const {
  v1::Command command;
  command.set_stream(to_stream);
  v1::Action& action = *command.mutable_action();
  action.set_verb(verb);
  action.set_who(as_utf8(who));
  action.set_why(as_utf8(why));
  action.set_target(as_utf8(target));
  return command;
}

std::vector<std::string> streams_named(const v1::Status& status, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [stream, details] : status.streams()) names.push_back(stream);
  std::ranges::sort(names);
  if (name.empty()) return names;
  if (!status.streams().contains(name)) throw InputError(no_such_stream(name, names));
  return {name};
}

Duration duration_of(std::string_view flag, const std::string& text) {
  const auto duration = parse_duration(text);
  if (duration > Duration{0} && duration <= std::chrono::years{100}) return *duration;
  throw InputError(fmt::format("{} is '{}'; use a duration in ms, s, m, h or d, such as 8h", flag, printable(text)));
}

void reload(const OperatorOptions& options) {
  v1::ControlRequest request;
  request.mutable_reload()->set_who(as_utf8(options.who));
  for (const std::string& stream : options.targets) request.mutable_reload()->add_discard(as_utf8(stream));
  print_wrapped(options.remote.control().ask(request).done());
}

}  // namespace millwatch::cli
