#include "daemon/publish/control_errors.hpp"

#include "daemon/publish/event_text.hpp"
#include "pipeline/core/errors.hpp"

namespace millwatch {

v1::ControlReply error_reply(std::string_view message, bool failed) {
  v1::ControlReply reply;
  reply.set_error(as_utf8(message));
  reply.set_failed(failed);
  return reply;
}

v1::ControlReply error_reply(const std::exception& error, const std::string& preface) {
  return error_reply(preface + error.what(), dynamic_cast<const InputError*>(&error) == nullptr);
}

void throw_if_error(const v1::ControlReply& reply) {
  if (reply.failed()) throw std::runtime_error(reply.error());
  if (reply.has_error()) throw InputError(reply.error());
}

}  // namespace millwatch
