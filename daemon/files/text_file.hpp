#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/files/temp_file.hpp"

struct gzFile_s;

namespace millwatch::files {

inline constexpr std::size_t kLongestLine = std::size_t{4} << 20;

/// Throws InputError unless iconv knows the encoding.
void check_encoding(const std::string& encoding);

/// A text file, plain or gzipped, that can be read several times, by one TextStream at a time.
/// A pipe, or "-" for standard input, is first copied to a temporary file.
class TextFile {
 public:
  TextFile(std::filesystem::path path, std::string encoding);

  /// For messages.
  const std::string& name() const { return name_; }

 private:
  friend class TextStream;

  int open_path() const;
  void copy_pipe();
  /// A new descriptor, at the first byte.
  int open() const;

  std::filesystem::path path_;
  std::string name_;
  std::string encoding_;
  std::optional<TempFile> copy_;
  /// Unzipped, as the first whole reading found it. Later ones stop there, in case a logger is still appending.
  std::optional<std::uint64_t> length_;
};

/// One reading of a file, unzipped and converted to UTF-8.
class TextStream {
 public:
  explicit TextStream(TextFile& file);

  /// Fills some of `text`, which must have room for a few characters. Returns how much; 0 at the end.
  std::size_t read(std::span<char> text);

 private:
  std::size_t read_bytes(std::span<char> bytes);
  std::size_t read_converted(std::span<char> text);

  TextFile& file_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> zip_;
  std::uint64_t offset_ = 0;
  /// Null for UTF-8.
  std::shared_ptr<void> converter_;
  std::vector<char> unconverted_;
};

}  // namespace millwatch::files
