#pragma once

#include "pipeline/acoustic/kernels/scanner.hpp"

// The life of a hit, for both back ends.
namespace millwatch::acoustic {

/// Takes a channel through one segment of `length` samples, which begins at sample `base`, and gives `emit` each hit
/// that closes. For samples from one index up to another, the segment has first_over() and last_over(), which are -1
/// if there is none, and sums().
template <class Segment, class Emit>
MILLWATCH_PORTABLE void track_hits(const Segment& segment, std::int64_t base, int length, const HitRules& rules,
                                   ChannelState& channel, Emit emit) {
  const auto index = [&](std::int64_t sample) {
    return static_cast<int>(sample < base ? 0 : sample > base + length ? length : sample - base);
  };
  const auto sums = [&](int from, int to) {
    Sums found = segment.sums(from, to);
    found.peak_at += base;
    return found;
  };
  Hit& hit = channel.hit;
  for (int at = 0; at < length;) {
    if (!channel.open) {
      at = segment.first_over(index(channel.resume), length);
      if (at < 0) return;
      hit = {hit.trace, channel.threshold, base + at, base + at, sums(at, at + 1)};
      channel.open = true;
      channel.tail = {};
      ++at;
    }

    const std::int64_t limit = hit.first + rules.longest;
    const auto end = [&] { return hit.last + rules.definition < limit ? hit.last + rules.definition + 1 : limit; };
    for (int over = 0; (over = segment.last_over(index(hit.last + 1), index(end()))) >= 0;) hit.last = base + over;
    if (const int through = index(hit.last + 1); through > at) {
      hit.sums.add(channel.tail);
      hit.sums.add(sums(at, through));
      channel.tail = {};
      at = through;
    }
    if (end() > base + length) return channel.tail.add(sums(at, length));

    hit.cut = hit.last + rules.definition >= limit;
    emit(hit);
    channel.open = false;
    channel.resume = end() + (hit.cut ? 0 : rules.lockout);
    at = index(channel.resume);
  }
}

}  // namespace millwatch::acoustic
