#pragma once

#include <map>
#include <memory>

#include "daemon/store/stream_store.hpp"

namespace millwatch::store {

/// The folder that one daemon has to itself, with the stores of its streams.
class StateDir {
 public:
  /// With an empty path it is a temporary folder, which goes with this object. Throws if another daemon has it.
  explicit StateDir(const std::filesystem::path& path);
  ~StateDir();

  /// Opened at the first call, and kept until close().
  StreamStore& of(const std::string& stream);
  void close(const std::string& stream) { stores_.erase(stream); }
  /// Those that have a store, open or not.
  std::vector<std::string> streams() const;

 private:
  std::filesystem::path path_;
  bool temporary_;
  Descriptor lock_;
  std::map<std::string, std::unique_ptr<StreamStore>> stores_;
};

}  // namespace millwatch::store
