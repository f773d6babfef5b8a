#pragma once

#include <google/protobuf/message.h>

#include <chrono>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Its last messages hold up the end of the program for a second at most.
zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type);
/// Binds to the setting's endpoint, and returns it with any wildcard port filled in.
std::string bind(zmq::socket_t& socket, const Settings& settings, const Setting& setting);
/// Throws InputError if the endpoint is malformed.
void connect(zmq::socket_t& socket, const std::string& endpoint);

/// False if there is still nothing to read after the wait.
bool wait_readable(zmq::socket_t& socket, std::chrono::milliseconds wait);
/// The frames of the next message, or none if there is none now.
std::vector<zmq::message_t> receive(zmq::socket_t& socket);
/// The envelope's go first.
std::vector<zmq::message_t> frames_of(const std::vector<std::string>& envelope,
                                      const google::protobuf::MessageLite& body);
/// These never wait: false if the peer's queue is full.
bool send(zmq::socket_t& socket, std::vector<zmq::message_t> frames);
bool send(zmq::socket_t& socket, const std::vector<std::string>& envelope, const google::protobuf::MessageLite& body);
bool parse(const zmq::message_t& frame, google::protobuf::MessageLite& body);

/// The memory that a message takes in a stream's queue, which is what credit is given in.
inline std::size_t queued_size(const google::protobuf::Message& header, std::size_t frame_bytes) {
  constexpr std::size_t kBookkeeping = 512;
  return header.SpaceUsedLong() + frame_bytes + kBookkeeping;
}

}  // namespace millwatch
