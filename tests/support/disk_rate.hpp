#pragma once

#include <fcntl.h>

#include <random>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/disk.hpp"
#include "tests/support/environment.hpp"

namespace millwatch::test {

/// Appends 4 MiB and syncs, again and again, in $TMPDIR. In bytes a second.
inline double synced_write_rate() {
  const TempDir folder;
  const store::Descriptor file(open((folder.path() / "file").c_str(), O_WRONLY | O_CREAT, 0600));
  std::string block(4 << 20, '\0');
  std::ranges::generate(block, [random = std::mt19937()]() mutable { return static_cast<char>(random()); });
  const Duration start = uptime();
  double bytes = 0;
  for (int i = 0; i < 128; ++i) {
    bytes += static_cast<double>(write(file.get(), block.data(), block.size()));
    fdatasync(file.get());
  }
  return bytes / to_seconds(uptime() - start);
}

}  // namespace millwatch::test
