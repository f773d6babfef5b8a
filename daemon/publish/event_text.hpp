#pragma once

#include <string>

#include "millwatch/v1/events.pb.h"

namespace millwatch {

/// One line in protobuf's JSON form, with the proto field names and with zero values.
std::string to_json(const google::protobuf::Message& message);

/// For people: one line, which a baseline follows with its tags.
std::string to_text(const v1::Event& event);

inline std::string stream_of(const std::string& topic) { return topic.substr(topic.find('/') + 1); }

/// Users' text as a CSV cell that stays text.
std::string csv_text(const std::string& text);

/// For a message field, which a file's name could otherwise make unreadable.
std::string as_utf8(std::string_view text);

}  // namespace millwatch
