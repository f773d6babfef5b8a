#pragma once

#include "millwatch/v1/control.pb.h"

namespace millwatch {

/// `failed` says that the request itself was sound.
v1::ControlReply error_reply(std::string_view message, bool failed = false);
/// Only an InputError is the request's fault.
v1::ControlReply error_reply(const std::exception& error, const std::string& preface = "");
/// The other way round.
void throw_if_error(const v1::ControlReply& reply);

}  // namespace millwatch
