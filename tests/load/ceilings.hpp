#pragma once

#include <span>

namespace millwatch::load {

/// The bytes a second that another process can receive over loopback TCP, and discard. It gets the memory over and
/// over, in frames of that size.
double sink_rate(std::span<const std::byte> memory, std::size_t frame_bytes);
/// Is that process.
void serve_sink();

}  // namespace millwatch::load
