#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace millwatch::files {

/// Scratch space on disk. It has no name, so nothing is left behind however the process ends.
/// Failures throw std::system_error, naming the folder.
class TempFile {
 public:
  /// An empty path stands for the system's folder: $TMPDIR, or else /tmp.
  explicit TempFile(std::filesystem::path folder = {});
  ~TempFile();
  TempFile(TempFile&& other) noexcept;
  TempFile& operator=(TempFile&& other) noexcept;

  void append(std::span<const std::byte> bytes);
  /// The whole range must have been written.
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  std::uint64_t size() const { return size_; }

  /// For libraries that read a descriptor. This class does not use its position.
  int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void fail(const char* action, int error) const;

  std::filesystem::path folder_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace millwatch::files
