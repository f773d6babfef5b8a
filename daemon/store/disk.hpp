#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

namespace millwatch::store {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

/// Makes the name of a new file or folder outlast a power cut. Throws StorageError.
void sync_name(const std::filesystem::path& path);
/// Sets the disk to work on a step of the file from there on, when it has done all but the step before. So it always
/// has some work, and never much. Throws StorageError.
void write_step(const Descriptor& file, const std::filesystem::path& path, std::uint64_t offset);
/// Syncs a file in such steps, and its name. Throws StorageError.
void sync_gently(const std::filesystem::path& path);
/// With its parents, and their names synced. Throws StorageError.
void make_folder(const std::filesystem::path& folder);

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace millwatch::store
