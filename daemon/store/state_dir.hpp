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

  /// Opened at the first call. It lasts as long as this object.
  StreamStore& of(const std::string& stream);

 private:
  std::filesystem::path path_;
  bool temporary_;
  Descriptor lock_;
  std::map<std::string, std::unique_ptr<StreamStore>> stores_;
};

}  // namespace millwatch::store
