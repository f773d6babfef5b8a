#include "tests/load/feed.hpp"

#include <algorithm>
#include <thread>

#include "daemon/runtime/clock.hpp"
#include "pipeline/core/event_log.hpp"

namespace millwatch::load {

void Feed::send(std::optional<Duration> due) {
  Parcel parcel = next_ ? *std::exchange(next_, std::nullopt) : source_.next();
  rows_ += parcel.rows;
  bytes_ += static_cast<double>(parcel.frame.size());
  sent_.emplace_back(parcel.time, due.value_or(uptime()));
  sender_.send(std::move(parcel.header), std::move(parcel.frame));
}

void Feed::send_rows(std::uint64_t rows) {
  for (const std::uint64_t end = rows_ + rows; rows_ < end;) send();
  drain();
}

double Feed::flood(Duration time) {
  const double before = bytes_;
  const Duration start = uptime();
  while (uptime() - start < time) send();
  drain();
  return (bytes_ - before) / to_seconds(uptime() - start);
}

std::optional<Duration> Feed::decided_at(const v1::Event& event) const {
  const TimePoint needed = time_of(event.time()) + source_.lead(event);
  const auto message = std::ranges::lower_bound(sent_, needed, {}, &std::pair<TimePoint, Duration>::first);
  return message == sent_.end() ? std::nullopt : std::optional(message->second);
}

Duration pace(std::span<Feed* const> feeds, int at_once, Duration period, Duration start, Duration end) {
  Duration behind{};
  for (std::int64_t i = 0;; ++i) {
    const Duration due = start + period * (i - i % at_once) / std::ssize(feeds);
    if (due >= end) break;
    Feed& feed = *feeds[i % std::ssize(feeds)];
    feed.prepare();
    std::this_thread::sleep_for(due - uptime());
    feed.send(due);
    behind = std::max(behind, uptime() - due);
  }
  for (Feed* feed : feeds) feed->drain();
  return behind;
}

}  // namespace millwatch::load
