#include "daemon/files/meters/stamp_watch.hpp"

#include <algorithm>
#include <utility>

namespace millwatch::files {

using namespace std::chrono_literals;
using std::chrono::days;

void StampWatch::add(const FaceTime& time, std::uint32_t meter, Place place) {
  Counts& counts = counts_;
  const TimePoint face = time.face;
  const bool midnight = face == floor<days>(face);
  TimePoint& first = midnight ? counts.first_midnight : counts.first;
  TimePoint& last = midnight ? counts.last_midnight : counts.last;
  first = std::min(first, face);
  last = std::max(last, face);
  if (time.ends_day && counts.first_24.empty()) counts.first_24 = place.text();
  if (counts.minute_short || counts.second_short) {
    const Duration in_hour = face - floor<std::chrono::hours>(face);
    counts.minute_short = counts.minute_short && in_hour % 5min == 4min;
    counts.second_short = counts.second_short && in_hour % 5min == 5min - 1s;
    counts.short_of_hour = counts.short_of_hour || in_hour >= 59min;
  }

  if (meter >= last_.size()) last_.resize(meter + 1);
  const Last before = std::exchange(last_[meter], {file_, face});
  if (before.file != file_) return;
  const auto [earlier, later] = std::minmax(before.face, face);
  const bool from_midnight = earlier != later && earlier == floor<days>(later);
  if (from_midnight && later - earlier >= 23h) {
    ++(midnight ? counts.after_late : counts.before_late);
    if (counts.first_beside_late.empty()) counts.first_beside_late = place.text();
    return;
  }
  counts.beside_early += from_midnight && later - earlier <= 1h ? 1 : 0;
  ++(face > before.face ? counts.forward : face < before.face ? counts.back : counts.still);
}

StampFindings StampWatch::finish() {
  const Counts counts = std::exchange(counts_, {});
  ++file_;
  StampFindings found{.newest_first = counts.back > counts.forward};
  // A correction at the end of a file may also follow a late row, but then other midnights begin their days.
  found.midnight_ends_day = (found.newest_first ? counts.before_late : counts.after_late) > 4 * counts.beside_early &&
                            counts.forward + counts.back + counts.after_late > 0 && counts.first_24.empty();
  if (found.midnight_ends_day) {
    found.proof_of_ends = "00:00 closes the date shown, as at " + counts.first_beside_late;
  } else if (!counts.first_24.empty()) {
    found.proof_of_ends = "a day closes with 24:00, as at " + counts.first_24;
  }
  if (counts.short_of_hour && counts.first < counts.last) {
    found.shortfall = counts.minute_short ? 1min : counts.second_short ? 1s : 0s;
  }
  found.has_clocks = counts.first <= counts.last;
  if (found.has_clocks && counts.first < counts.first_midnight && counts.last < counts.last_midnight) {
    found.lead = counts.first - floor<days>(counts.first);
  }
  found.dates_repeat = !found.has_clocks && counts.still > counts.forward + counts.back + 1;
  return found;
}

}  // namespace millwatch::files
