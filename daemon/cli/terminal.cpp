#include "daemon/cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace millwatch::cli {
namespace {

constexpr int kBarWidth = 40;

std::atomic<bool> stop_requested;
std::atomic<bool> reload_requested;

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

/// A library may have started threads before main(), and a signal may land on one of those. So it has a handler too.
void divert(std::initializer_list<int> numbers, void (*handler)(int)) {
  for (const int number : numbers) std::signal(number, handler);
  const sigset_t signals = set_of(numbers);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool await(std::initializer_list<int> numbers, Duration wait) {
  const sigset_t signals = set_of(numbers);
  const auto ns = std::max(wait, Duration{0}).count();
  const timespec timeout{ns / std::nano::den, ns % std::nano::den};
  return sigtimedwait(&signals, nullptr, &timeout) > 0;
}

}  // namespace

void print_line(std::string_view line) {
  fmt::print("{}\n", line);
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void print_wrapped(std::string_view text) {
  constexpr std::size_t kWidth = 120;
  const std::size_t indent = std::min(text.find_first_not_of(' '), text.size());
  std::string margin;
  while (margin.size() + text.size() > kWidth) {
    const std::size_t end = text.rfind(' ', kWidth - margin.size());
    if (end == std::string_view::npos || end <= indent) break;
    print_line(margin + std::string(text.substr(0, end)));
    text.remove_prefix(end + 1);
    margin.assign(indent + 2, ' ');
  }
  print_line(margin + std::string(text));
}

ProgressBar::ProgressBar(bool wanted) : visible_(wanted && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (shown_ >= 0) std::fputs("\r\033[K", stderr);
}

void ProgressBar::show(double share) {
  const int percent = std::clamp(static_cast<int>(100 * share), 0, 100);
  if (!visible_ || percent == shown_) return;
  shown_ = percent;
  fmt::print(stderr, "\r[{:<{}}] {}%", std::string(percent * kBarWidth / 100, '#'), kBarWidth, percent);
}

StopSignal::StopSignal() {
  divert({SIGTERM, SIGINT}, [](int) { stop_requested = true; });
}

bool StopSignal::requested(Duration wait) const {
  if (!stop_requested && await({SIGTERM, SIGINT}, wait)) stop_requested = true;
  return stop_requested;
}

ReloadSignal::ReloadSignal() {
  divert({SIGHUP}, [](int) { reload_requested = true; });
}

bool ReloadSignal::came() const { return reload_requested.exchange(false) || await({SIGHUP}, {}); }

}  // namespace millwatch::cli
