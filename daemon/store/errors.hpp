#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <stdexcept>
#include <system_error>

namespace millwatch::store {

/// The disk is full, or will not be written to. That may pass, and nothing that was stored is harmed.
class StorageError : public std::runtime_error {
 public:
  StorageError(const std::filesystem::path& file, std::string_view reason)
      : std::runtime_error(fmt::format("cannot write {}: {}", file.string(), reason)) {}
  StorageError(const std::filesystem::path& file, int error)
      : StorageError(file, std::generic_category().message(error)) {}
};

/// This worker of a cluster may not, or cannot, go on. Nothing more may be acknowledged or published.
class Dismissed : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A file does not hold what was written to it.
class Damaged : public std::runtime_error {
 public:
  Damaged(const std::filesystem::path& file, std::string_view fault)
      : std::runtime_error(fmt::format("{} is damaged: {}. It has been left as it is. Put a backup of its folder in "
                                       "place, or move the folder away to start this stream anew",
                                       file.string(), fault)) {}
};

}  // namespace millwatch::store
