#pragma once

#include "daemon/store/stream_store.hpp"

namespace millwatch::store {

/// Where a stream's store really is, when its folder is only a working copy.
class Mirror {
 public:
  virtual ~Mirror() = default;

  /// Takes the stream over, and writes its last checkpoint into a new folder. Returns the position of its last input,
  /// or none if it has nothing.
  virtual std::optional<std::uint64_t> fetch(const std::filesystem::path& folder) = 0;
  /// Gives the store of that folder the commits since.
  virtual void catch_up(StreamStore& store) = 0;

  virtual void note(const v1::stored::Input& input, std::span<const std::byte> frame) = 0;
  /// The inputs since the last commit, and the commits that fetch() has brought.
  virtual void forget() = 0;
  /// Of a commit that the folder has. It waits for as long as it takes, or else throws Dismissed.
  virtual void copy(const StreamStore::Commit& commit, std::uint64_t position, const std::filesystem::path& folder,
                    const StallListener& listener) = 0;
  /// With so many bytes of inputs since the last.
  virtual bool wants_checkpoint(std::uint64_t journal_bytes) const = 0;
};

}  // namespace millwatch::store
