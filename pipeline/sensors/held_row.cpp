#include "pipeline/sensors/held_row.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "pipeline/core/portable.hpp"

namespace millwatch::sensors {
namespace {

constexpr std::uint32_t kMostRows = std::uint32_t{1} << 31;
/// A processor foresees no writes that jump from row to row, so the cache lines of a later one are asked for.
constexpr std::size_t kRowsAhead = 4;
constexpr std::size_t kInLine = 16;

}  // namespace

double good_value(const ScaledTag& tag, double value) {
  // A spare input is flat at that very value.
  if (value == kUsualSentinel && tag.median != kUsualSentinel) return NAN;
  const auto is_it = [&](double sentinel) { return same_reading(value, sentinel); };
  return std::ranges::any_of(tag.sentinels, is_it) ? NAN : value;
}

double good_value(const ScaledTag& tag, std::span<const double> row) {
  return tag.column < row.size() ? good_value(tag, row[tag.column]) : NAN;
}

HeldRow::HeldRow(const std::vector<ScaledTag>& tags) : tags_(tags), parts_(parts_of(tags.size())) {
  for (std::size_t i = 0; i < tags.size(); ++i) {
    Part& part = parts_[i / kPartColumns];
    const std::size_t j = part.size++;
    part.first = i - j;
    if (!tags[i].sentinels.empty()) part.with_sentinels.push_back(j);
    part.median[j] = tags[i].median;
    part.per_unit[j] = 1 / tags[i].scale;
    part.hold[j] = tags[i].hold;
    part.most_repeats[j] = tags[i].most_repeats;
  }
  forget();
}

/// Its loops choose by masks, as the compiler would make branches of conditions, and then not vectorise them.
MILLWATCH_WIDEST std::uint32_t HeldRow::Part::take_row(const double* __restrict values, float* __restrict scaled,
                                                       std::uint32_t* __restrict ages,
                                                       std::uint32_t* __restrict stale) {
  const auto mask = [](bool condition) { return -static_cast<std::uint32_t>(condition); };
  const auto least = [](auto a, auto b) { return a < b ? a : b; };
  const auto most = [](auto a, auto b) { return a > b ? a : b; };
  constexpr auto kLimit = static_cast<float>(kScaledLimit);
  const std::size_t count = size;
  Field<std::uint32_t> missing;
  Field<std::uint32_t> changed;
  Field<std::uint32_t> repeated;
  for (std::size_t j = 0; j < count; ++j) {
    const double given = values[j];
    const double before = value[j];
    const bool is_missing = std::isnan(given) | (given == kUsualSentinel);
    const double now = value[j] = is_missing ? before : given;
    missing[j] = mask(is_missing);
    changed[j] = mask(std::abs(now - before) > 0);
    repeated[j] = mask((given == before) & (given != 0));
    // The offset goes before narrowing, so that a large one costs no precision.
    scaled[j] = static_cast<float>((now - median[j]) * per_unit[j]);
  }
  std::uint32_t all_ages = 0;
  for (std::size_t j = 0; j < count; ++j) {
    const std::uint32_t run = least(repeats[j] + (repeated[j] & (1 + least(age[j], hold[j]))), kMostRows);
    repeats[j] = run & ~changed[j];
    age[j] = least(age[j] + 1, kMostRows) & missing[j];
    const std::uint32_t is_frozen = mask(repeats[j] > most_repeats[j]);
    all_ages |= ages[j] = age[j] | (is_frozen & kFrozenAge);
    const std::uint32_t never_came = mask(std::isnan(scaled[j]));
    stale[j] |= is_frozen | mask(age[j] > hold[j]) | never_came;
    scaled[j] =
        std::bit_cast<float>(std::bit_cast<std::uint32_t>(most(least(scaled[j], kLimit), -kLimit)) & ~never_came);
  }
  return all_ages;
}

void HeldRow::Part::take(const RowRun& rows, const Output& out, std::span<const ScaledTag> all) {
  alignas(64) Field<double> values;
  Field<int> places;
  Field<std::uint32_t> ages;
  Field<std::uint32_t> stale;
  rows.places_of(std::span(column).first(size), places);
  std::fill_n(stale.begin(), size, 0);
  oldest = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows.read(i, std::span(places).first(size), std::span(values).first(size));
    for (const std::size_t j : with_sentinels) values[j] = good_value(all[first + j], values[j]);
    float* scaled = &out.values[i * all.size() + first];
    if (i + kRowsAhead < rows.size()) {
      for (std::size_t j = 0; j < size; j += kInLine) __builtin_prefetch(&scaled[kRowsAhead * all.size() + j], 1, 2);
    }
    const std::uint32_t oldest_of_row = take_row(values.data(), scaled, ages.data(), stale.data());
    if (oldest_of_row != 0) std::copy_n(ages.begin(), size, &out.ages[i * all.size() + first]);
    oldest |= oldest_of_row;
    if (float* sample = out.sample(rows.slot() + static_cast<std::int64_t>(i))) {
      for (std::size_t j = 0; j < size; ++j) sample[first + j] = is_stale(j) ? NAN : scaled[j];
    }
  }
  if (std::reduce(stale.begin(), stale.begin() + size, 0U, std::bit_or()) == 0) return;
  bool* marks = &out.stale[static_cast<Index>(first)];
  for (std::size_t j = 0; j < size; ++j) marks[j] |= stale[j] != 0;
}

std::uint32_t HeldRow::take(const RowRun& rows, const Output& out, const Crew& crew) {
  crew.share(parts_.size(), rows.size() * tags_.size(), [&](std::size_t part) { parts_[part].take(rows, out, tags_); });
  std::uint32_t oldest = 0;
  for (const Part& part : parts_) oldest |= part.oldest;
  return oldest;
}

void HeldRow::report_frozen(Pane& pane) const {
  pane.frozen_value.resize(std::ssize(tags_));
  pane.frozen_rows.resize(std::ssize(tags_));
  for (const Part& part : parts_) {
    for (std::size_t j = 0; j < part.size; ++j) {
      pane.frozen_value[static_cast<Index>(part.first + j)] = part.value[j];
      pane.frozen_rows[static_cast<Index>(part.first + j)] = part.frozen(j) ? part.repeats[j] : 0;
    }
  }
}

void HeldRow::forget() {
  for (Part& part : parts_) {
    for (std::size_t j = 0; j < part.size; ++j) part.column[j] = tags_[part.first + j].column;
    part.value.fill(NAN);
    part.age.fill(0);
    part.repeats.fill(0);
  }
}

}  // namespace millwatch::sensors
