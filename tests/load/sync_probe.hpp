#pragma once

#include <fcntl.h>
#include <fmt/core.h>

#include <thread>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/disk.hpp"
#include "pipeline/core/algebra.hpp"
#include "tests/support/environment.hpp"

namespace millwatch::load {

/// Syncs one byte in $TMPDIR now and then. No alarm can be stored sooner than that.
class SyncProbe {
 public:
  void report() {
    thread_ = {};
    fmt::print("  Meanwhile, a bare sync of one byte, in ms: median {:.1f}, 99% {:.1f}, worst {:.1f}\n",
               quantile(milliseconds_), quantile(milliseconds_, 0.99), std::ranges::max(milliseconds_));
  }

 private:
  /// Each is timed from when it was due, or a long stall would count only once.
  void run(const std::stop_token& stop) {
    const test::TempDir folder;
    const store::Descriptor file(open((folder.path() / "file").c_str(), O_WRONLY | O_CREAT, 0600));
    for (Duration due = uptime(); !stop.stop_requested(); due += std::chrono::milliseconds{50}) {
      std::this_thread::sleep_for(due - uptime());
      const bool synced = pwrite(file.get(), "x", 1, 0) == 1 && fdatasync(file.get()) == 0;
      milliseconds_.push_back(synced ? 1e3 * to_seconds(uptime() - due) : INFINITY);
    }
  }

  std::vector<double> milliseconds_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace millwatch::load
