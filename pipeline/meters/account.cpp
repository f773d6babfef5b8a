#include "pipeline/meters/account.hpp"

namespace millwatch::meters {
namespace {

/// Spreads intervals, which come in the order of their starts, over some hours. It fills in those that they cover
/// exactly once, and that have no value yet.
class Spreader {
 public:
  Spreader(Hour first, std::span<float> out) : from_(first * kHour), to_(from_ + std::ssize(out) * kHour), out_(out) {}

  Second from() const { return from_; }
  Second to() const { return to_; }

  void add(Second start, Second length, double kwh) {
    if (length > kLongestForHours) return;
    const Second end = std::min(start + length, to_);
    for (Second at = std::max(start, from_); at < end;) {
      const Second hour = (at - from_) / kHour;
      const Second until = std::min(end, from_ + (hour + 1) * kHour);
      if (at < reached_) {
        spoil(hour);
      } else {
        extend(hour, at, until, kwh * (static_cast<double>(until - at) / static_cast<double>(length)));
      }
      at = until;
    }
    reached_ = std::max(reached_, end);
  }

  /// The quick way for most readings. False unless they are whole hours that overlap none before them.
  bool add_hours(const Run& run, const float* values) {
    if (run.step != kHour || run.start % kHour != 0 || run.start < reached_) return false;
    const Second skipped = run.count_before(from_);
    if (skipped < run.count)
      std::copy(values + skipped, values + run.count, out_.begin() + (run.start - from_) / kHour + skipped);
    reached_ = run.last() + kHour;
    return true;
  }

 private:
  void extend(Second hour, Second at, Second until, double kwh) {
    if (at == from_ + hour * kHour) {
      sum_ = 0;
    } else if (at != covered_) {
      return;
    }
    sum_ += kwh;
    covered_ = until;
    if (until == from_ + (hour + 1) * kHour && std::isnan(out_[hour])) out_[hour] = static_cast<float>(sum_);
  }

  void spoil(Second hour) {
    out_[hour] = NAN;
    covered_ = kNever;
  }

  Second from_;
  Second to_;
  std::span<float> out_;
  Second reached_ = kNever;
  /// How far the hour in hand is covered without a gap, and with how much.
  Second covered_ = kNever;
  double sum_ = 0;
};

double power_between(const Reading& before, const Reading& after) {
  return (after.value - before.value) * kHour / static_cast<double>(after.start - before.start);
}

/// Without a greatest power, only the reads before can show that a rise is no use.
RegisterStep::Kind judge_rise(std::span<const Reading> recent, const Reading& after) {
  // One count of a register in MWh is no leap, and nor is the start of a plant whose count shows that it can use so
  // much.
  constexpr double kLeastKwh = 1000;
  constexpr double kLeastKw = 1000;
  constexpr double kLargePlantKw = 20'000;
  constexpr double kLeapFactor = 100;
  const Reading& before = recent.back();
  const auto is_back_at = [&](const Reading& read) { return read.value > before.value && read.value <= after.value; };
  if (std::ranges::any_of(recent, is_back_at)) return RegisterStep::kReturn;
  double usual = 0;
  for (std::size_t i = 1; i < recent.size(); ++i) usual = std::max(usual, power_between(recent[i - 1], recent[i]));
  const double power = power_between(before, after);
  const bool sudden =
      recent.size() > 1 && after.value - before.value > kLeastKwh && power > std::max(kLeastKw, kLeapFactor * usual);
  const bool unlike_its_past = after.value > 1.1 * before.value;
  return sudden && (power > kLargePlantKw || unlike_its_past) ? RegisterStep::kTooFast : RegisterStep::kSound;
}

/// From the last of the recent reads.
RegisterStep step_to(const Reading& after, std::span<const Reading> recent, const RegisterLimits& limits) {
  const Reading& before = recent.back();
  const bool fell = after.value < before.value;
  const double kwh = after.value - before.value + (fell ? limits.modulus : 0);
  const double most = std::min(kMostKwh, limits.max_power * static_cast<double>(after.start - before.start) / kHour);
  RegisterStep step{fell ? RegisterStep::kRollover : RegisterStep::kSound, before, after, kwh};
  if (kwh < 0 || kwh > most) {
    step.kind = fell ? RegisterStep::kFall : RegisterStep::kTooFast;
  } else if (!fell && std::isinf(limits.max_power)) {
    step.kind = judge_rise(recent, after);
  }
  return step;
}

}  // namespace

void Account::hours(Hour first, std::span<float> out) const {
  std::ranges::fill(out, NAN);
  if (!wanted) return;
  Spreader spreader(first, out);
  intervals.each_run(spreader.from() - kLongestForHours, spreader.to(), [&](const Run& run, const float* values) {
    if (spreader.add_hours(run, values)) return;
    for (std::int32_t i = 0; i < run.count; ++i) spreader.add(run.start + Second{run.step} * i, run.step, values[i]);
  });
  if (std::isfinite(limits.max_power))
    std::ranges::replace_if(out, [&](float kwh) { return std::abs(kwh) > limits.max_power; }, NAN);
  if (reads.empty()) return;
  spreader = {first, out};
  for (const RegisterStep& step : register_steps(spreader.from(), spreader.to() + kLongestForHours)) {
    if (step.is_valid()) spreader.add(step.before.start, step.after.start - step.before.start, step.kwh);
  }
}

std::vector<RegisterStep> Account::register_steps(Second from, Second to) const {
  std::vector<RegisterStep> steps;
  if (reads.empty()) return steps;
  Second first = from;
  for (int i = 0; i < kReadsRecalled; ++i) first = reads.previous(first);
  std::vector<Reading> seen;
  reads.each(first, to, [&](const Reading& read) {
    const auto recent = std::span(seen).last(std::min<std::size_t>(seen.size(), kReadsRecalled));
    if (!seen.empty() && read.start >= from) steps.push_back(step_to(read, recent, limits));
    seen.push_back(read);
  });
  return steps;
}

Account::Totals Account::totals(Second from) const {
  Totals totals;
  const auto add = [&](bool estimated, double kwh) {
    totals = {totals.readings + 1, totals.estimated + (estimated ? 1 : 0), totals.kwh + kwh};
  };
  intervals.each(from, intervals.last() + 1, [&](const Reading& reading) {
    if (std::abs(reading.value) <= limits.max_power * std::max<double>(1, 1.0 * reading.length / kHour))
      add(reading.estimated, reading.value);
  });
  for (const RegisterStep& step : register_steps(from, reads.last() + 1)) {
    if (step.is_valid() && step.before.start >= from) add(step.before.estimated || step.after.estimated, step.kwh);
  }
  return totals;
}

bool Account::is_due(Second start) const {
  bool due = !reads.empty() && 2 * (start - reads.last()) <= 3 * read_step();
  intervals.each(intervals.last(), intervals.last() + 1,
                 [&](const Reading& last) { due = due || start <= last.end() + last.length / 2; });
  return due;
}

}  // namespace millwatch::meters
