#pragma once

#include <map>
#include <memory>

#include "daemon/store/stream_store.hpp"

namespace millwatch::store {

/// The folder that one daemon has to itself, with the stores of its streams.
class StateDir {
 public:
  using Mirrors = std::function<std::unique_ptr<Mirror>(const std::string& stream)>;

  /// With an empty path it is a temporary folder, which goes with this object. Throws if another daemon has it.
  explicit StateDir(const std::filesystem::path& path);
  ~StateDir();

  /// From now on the stores are working copies, in a subfolder for that cluster. A stream that its mirror does not know
  /// yet begins with what is here.
  void use_mirrors(Mirrors mirrors, const std::string& cluster);
  /// As of() would, but many at once.
  void open(const std::vector<std::string>& streams);
  /// Opened at the first call, and kept until close().
  StreamStore& of(const std::string& stream);
  void close(const std::string& stream) { stores_.erase(stream); }
  /// Those that have a store, open or not. Working copies do not count.
  std::vector<std::string> streams() const;

 private:
  std::unique_ptr<StreamStore> make_store(const std::string& stream) const;
  /// Leaves in `working` the newest store that there is, and tells whether that is `own`.
  bool prepare_copy(Mirror& mirror, const std::filesystem::path& own, const std::filesystem::path& working) const;
  /// Before a stream begins anew. Throws if another cluster has left a working copy of it.
  void expect_no_copy(const std::filesystem::path& own) const;

  std::filesystem::path path_;
  bool temporary_;
  Descriptor lock_;
  Mirrors mirrors_;
  std::filesystem::path copies_;
  std::map<std::string, std::unique_ptr<StreamStore>> stores_;
};

}  // namespace millwatch::store
