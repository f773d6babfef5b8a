#pragma once

#include <map>
#include <vector>

#include "daemon/store/record_file.hpp"
#include "daemon/store/shredder.hpp"
#include "pipeline/core/spools.hpp"

namespace millwatch::store {

/// A stream's spools, a file each. A checkpoint notes only their lengths, so one that is dropped stays on the disk
/// until no checkpoint needs it.
class SpoolFolder final : public Spools {
 public:
  /// The blocks in each.
  using Lengths = std::map<SpoolId, std::uint64_t>;

  /// Throws Damaged unless the files hold that much.
  SpoolFolder(std::filesystem::path folder, const Lengths& lengths);

  SpoolId open() override;
  void append(SpoolId id, std::string_view block) override;
  std::size_t blocks(SpoolId id) const override { return spools_.at(id).offsets.size() - 1; }
  std::string read(SpoolId id, std::size_t block) const override;
  void drop(SpoolId id) override { spools_.at(id).dropped = true; }

  void drop_all();
  /// Those that are in use, for a checkpoint.
  Lengths lengths() const;
  /// The files of those that have more than the last checkpoint has synced.
  std::vector<std::filesystem::path> grown_since(const Lengths& checkpointed) const;
  /// Deletes the files of all that are neither in use nor in the checkpoint.
  void sweep(const Lengths& checkpointed);
  /// Back to the last checkpoint.
  void rewind(const Lengths& lengths);

 private:
  struct Spool {
    RecordFile file;
    /// Of each block, and of the end.
    std::vector<std::uint64_t> offsets{0};
    bool dropped = false;
  };

  Spool& add(SpoolId id);

  std::filesystem::path folder_;
  std::map<SpoolId, Spool> spools_;
  Shredder shredder_;
};

}  // namespace millwatch::store
