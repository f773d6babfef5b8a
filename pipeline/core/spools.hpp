#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace millwatch {

/// Never 0.
using SpoolId = std::uint64_t;

/// Re-readable storage for what is too large to keep in memory, or to save again with each checkpoint.
/// A spool is a list of blocks that only grows. The spools are part of a stream's state.
class Spools {
 public:
  virtual ~Spools() = default;
  virtual SpoolId open() = 0;
  virtual void append(SpoolId spool, std::string_view block) = 0;
  virtual std::size_t blocks(SpoolId spool) const = 0;
  virtual std::string read(SpoolId spool, std::size_t block) const = 0;
  virtual void drop(SpoolId spool) = 0;

  /// A new spool that holds these bytes.
  SpoolId put(std::string_view bytes) {
    constexpr std::size_t kBlock = 4 << 20;
    const SpoolId spool = open();
    for (std::size_t done = 0; done < bytes.size(); done += kBlock) append(spool, bytes.substr(done, kBlock));
    return spool;
  }

  std::string get(SpoolId spool) const {
    std::string bytes;
    for (std::size_t block = 0; block < blocks(spool); ++block) bytes += read(spool, block);
    return bytes;
  }
};

}  // namespace millwatch
