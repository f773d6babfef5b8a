#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "daemon/config/config.hpp"
#include "millwatch/v1/ingest.pb.h"

namespace millwatch {

/// Files as wire messages. `analyze`, `send` and baselines all read through this, and so agree.
class FileFeed {
 public:
  virtual ~FileFeed() = default;

  /// Bounds the messages in size, and in the time that they span. Call it before next().
  virtual void limit(std::size_t bytes, Duration span = Duration::max()) = 0;
  /// Moves on to the next message. False at the end.
  virtual bool next() = 0;
  virtual const v1::Header& header() const = 0;
  virtual std::span<const std::byte> frame() const = 0;

  /// From the first data to the message's last.
  virtual Duration elapsed() const = 0;
  /// From 0 to 1.
  virtual double share_read() const = 0;
  virtual std::uint64_t rows_read() const = 0;
  /// "Sent 12 frames to STREAM."
  virtual std::string sent_to(const std::string& stream) const = 0;
  virtual std::vector<std::string> notes() const = 0;
  /// The stream has refused the message. False unless the feed can go on without it.
  virtual bool pass_over(const std::string& /*why*/) { return false; }
  /// Throws InputError if it has had to pass over files.
  virtual void expect_all_read() const {}
};

/// The reader for the stream's kind. Throws InputError.
std::unique_ptr<FileFeed> open_files(const StreamConfig& stream, const std::vector<std::filesystem::path>& files);

}  // namespace millwatch
