#pragma once

#include <chrono>
#include <string_view>

#include "pipeline/core/time.hpp"

namespace millwatch::cli {

/// To standard output, flushed. Throws if it cannot be written.
void print_line(std::string_view line = "");
/// The same, broken at spaces to fit a screen. The lines after the first are indented further.
void print_wrapped(std::string_view text);

/// On standard error, and only if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted = true);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;

  void show(double share);
  bool visible() const { return visible_; }

 private:
  bool visible_;
  int shown_ = -1;
};

/// Turns SIGTERM and SIGINT into a request to stop. Make it before any thread, which it then shields from them.
class StopSignal {
 public:
  StopSignal();
  bool requested(Duration wait = {}) const;
};

/// The same for SIGHUP.
class ReloadSignal {
 public:
  ReloadSignal();
  /// Since the last call.
  bool came() const;
};

}  // namespace millwatch::cli
