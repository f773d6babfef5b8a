#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "millwatch/v1/ingest.pb.h"

namespace millwatch::files {

/// A WAV or FLAC recording, sample for sample. Its errors are InputErrors that do not name it.
class AudioFile {
 public:
  explicit AudioFile(const std::filesystem::path& file);
  /// The bytes must outlive it.
  explicit AudioFile(std::span<const std::byte> bytes);
  ~AudioFile();

  /// All but `samples`. Up to 16 bits come as INT16, and the rest as FLOAT32, whole numbers at their face value.
  const v1::Waveforms& format() const { return format_; }
  std::size_t bytes_per_instant() const { return format_.channels() * (format_.type() == v1::INT16 ? 2 : 4); }
  /// As the header has it, which may be wrong.
  std::int64_t length() const;

  /// So many instants, or those that are left.
  std::vector<std::byte> read(std::size_t instants);
  /// The instants that have been read.
  std::int64_t position() const { return read_; }
  /// After the last read: whether samples are missing at its end.
  bool is_cut() const;

 private:
  struct Source;
  void describe();

  std::unique_ptr<Source> source_;
  v1::Waveforms format_;
  std::int64_t read_ = 0;
  /// Its header gives it more bytes than it has.
  bool too_short_ = false;
};

/// 16 bits, from the samples of one channel after the other.
void write_wav(const std::filesystem::path& file, std::span<const std::int16_t> samples, int channels, int rate);

}  // namespace millwatch::files
