#include "pipeline/sensors/input_history.hpp"

#include <algorithm>

#include "pipeline/core/series.hpp"

namespace millwatch::sensors {
namespace {

constexpr double kDeviations = 3;
constexpr std::size_t kMostRezeros = 100;
/// For each tier. A report is made from long messages, which must not thin an alarm's rows before it is looked at.
constexpr std::size_t kMostBuckets = 1024;
constexpr std::size_t kMostBucketsInReport = 16384;

enum Part : std::size_t { kValue, kExpected, kMargin, kUsualLow, kUsualHigh, kOff, kParts };

const ScaledTag* find_in(const std::vector<ScaledTag>& tags, const std::string& name) {
  const auto found = std::ranges::lower_bound(tags, name, {}, &Tag::name);
  return found != tags.end() && found->name == name ? &*found : nullptr;
}

/// NaN while it is being measured.
double zero_point(const std::string& tag, const v1::ModelStatus& model) {
  for (const v1::ModelStatus::ZeroPoint& point : model.zero_points()) {
    if (point.tag() == tag) return point.has_offset() ? point.offset() : NAN;
  }
  return 0;
}

/// A tag that is known to be off would bend what is expected of all others. An alarm's start is only about right, so
/// this begins a window earlier.
void blank_spells(Table& rows, const Thinned::Buckets& buckets, const Scaling& scaling, const Indices& hidden,
                  const v1::View& view) {
  const auto lead = std::chrono::round<Duration>(std::chrono::duration<double>(view.window_seconds()));
  for (const v1::Spell& spell : view.in_alarm()) {
    const ScaledTag* tag = find_in(scaling.tags, spell.tag());
    if (tag == nullptr || std::ranges::count(hidden, tag - scaling.tags.data()) > 0) continue;
    const auto first = std::ranges::lower_bound(buckets, time_of(spell.start()) - lead, {}, &Thinned::Bucket::last);
    const auto end = spell.has_end() ? std::ranges::upper_bound(first, buckets.end(), time_of(spell.end()), {},
                                                                &Thinned::Bucket::first)
                                     : buckets.end();
    rows.col(tag - scaling.tags.data()).segment(first - buckets.begin(), end - first) = NAN;
  }
}

/// A bucket from before the model knew the tag's sentinels may hold one.
bool is_spoilt(const Thinned::Bucket& bucket, const ScaledTag& tag) {
  return std::ranges::any_of(tag.sentinels, [&](double sentinel) {
    const double slack = 1e-6 * std::abs(sentinel - bucket.mean(tag.column + 1));
    return std::abs(bucket.low(tag.column + 1) - sentinel) <= slack ||
           std::abs(bucket.high(tag.column + 1) - sentinel) <= slack;
  });
}

/// One column of each bucket, with room for its bands.
std::vector<Thinned::Bucket> column_of(const Thinned::Buckets& buckets, std::size_t column, const ScaledTag* tag) {
  std::vector<Thinned::Bucket> own;
  own.reserve(buckets.size());
  for (const Thinned::Bucket* bucket : buckets) {
    Thinned::Bucket& one =
        own.emplace_back(Thinned::Bucket{bucket->first, bucket->last, bucket->rows, std::vector<double>(kParts, NAN),
                                         std::vector<float>(kParts), std::vector<float>(kParts)});
    if (std::isnan(bucket->mean(column)) || (tag != nullptr && is_spoilt(*bucket, *tag))) continue;
    one.means[kValue] = bucket->mean(column);
    one.below[kValue] = static_cast<float>(bucket->mean(column) - bucket->low(column));
    one.above[kValue] = static_cast<float>(bucket->high(column) - bucket->mean(column));
  }
  return own;
}

void plot(const std::vector<Thinned::Bucket>& own, Duration interval, v1::Series& series) {
  Thinned::Buckets pointers(own.size());
  std::ranges::transform(own, pointers.begin(), [](const Thinned::Bucket& bucket) { return &bucket; });
  const Plotted plotted(pointers, interval);
  plotted.describe(kValue, series);
  plotted.means(kExpected, *series.mutable_expected());
  plotted.means(kMargin, *series.mutable_margin());
  plotted.means(kUsualLow, *series.mutable_usual_low());
  plotted.means(kUsualHigh, *series.mutable_usual_high());
  if (!series.expected().empty()) plotted.extremes(kOff, *series.mutable_off_low(), *series.mutable_off_high());
  for (const Thinned::Bucket& bucket : own) series.set_coarsest(std::max(series.coarsest(), bucket.rows));
}

/// Fills the gaps of a tag that comes less often than the rows, for as long as its last value counts.
void hold(std::vector<Thinned::Bucket>& own, Duration patience) {
  const Thinned::Bucket* good = nullptr;
  for (Thinned::Bucket& bucket : own) {
    if (!std::isnan(bucket.means[kValue])) {
      good = &bucket;
    } else if (good != nullptr && bucket.last - good->last <= patience) {
      bucket.means[kValue] = good->means[kValue];
    }
  }
}

}  // namespace

InputHistory::InputHistory(const Settings& settings, const SensorConfig& config, const TagIndex& tags, Recall recall)
    : interval_(config.interval),
      tags_(tags),
      bytes_(recall == Recall::kNone ? 0 : settings.integer(kInputHistory)),
      most_buckets_(recall == Recall::kReport ? kMostBucketsInReport : kMostBuckets) {}

void InputHistory::add(TimePoint time, const RowScreen::Screened& row, const Monitor* monitor) {
  const std::size_t most = std::min(bytes_ / (Thinned::kBytesPerColumn * (row.values.size() + 1)), most_buckets_);
  if (most < Thinned::kFactor) {
    if (!rows_.empty()) rows_ = {};
    return;
  }
  row_.assign(1, row.suppressed ? 1 : 0);
  row_.insert(row_.end(), row.values.begin(), row.values.end());
  if (monitor != nullptr) {
    for (const ScaledTag* tag : monitor->with_sentinels()) {
      if (tag->column < row.values.size()) row_[tag->column + 1] = good_value(*tag, row.values);
    }
  }
  rows_.add(time, row_, most);
}

void InputHistory::note_rezero(TimePoint time, const std::string& tag, const Scaling& before,
                               const v1::ModelStatus& model) {
  const ScaledTag* flat = find_in(before.flat, tag);
  std::map<TimePoint, double>& earlier = earlier_[tag];
  earlier.emplace(time, flat != nullptr ? flat->median : zero_point(tag, model));
  if (earlier.size() > kMostRezeros) earlier.erase(earlier.begin());
}

double InputHistory::as_of(TimePoint time, const std::string& tag, double present) const {
  const auto earlier = earlier_.find(tag);
  if (earlier == earlier_.end()) return present;
  const auto then = earlier->second.upper_bound(time);
  return then != earlier->second.end() ? then->second : present;
}

Table InputHistory::scaled(const Thinned::Buckets& buckets, const Scaling& scaling,
                           const v1::ModelStatus& model) const {
  Table rows(buckets.size(), scaling.tags.size());
  std::vector<TimePoint> good_until(scaling.tags.size(), kEarliestTime);
  for (Index i = 0; i < rows.rows(); ++i) {
    const Thinned::Bucket& bucket = *buckets[i];
    for (Index j = 0; j < rows.cols(); ++j) {
      const ScaledTag& tag = scaling.tags[j];
      const double value = is_spoilt(bucket, tag) ? NAN : bucket.mean(tag.column + std::size_t{1});
      if (std::isnan(value)) {
        rows(i, j) = bucket.last <= good_until[j] ? rows(i - 1, j) : NAN;
        continue;
      }
      rows(i, j) = (value - as_of(bucket.middle(), tag.name, zero_point(tag.name, model)) - tag.median) / tag.scale;
      good_until[j] =
          bucket.last + std::min<std::int64_t>(tag.hold, (kLatestTime - bucket.last) / interval_) * interval_;
    }
  }
  for (const std::string& name : model.dropped_tags()) {
    if (const ScaledTag* tag = find_in(scaling.tags, name)) rows.col(tag - scaling.tags.data()) = NAN;
  }
  return rows;
}

void InputHistory::describe(const std::vector<std::string>& names, const Period& period, const Monitor* monitor,
                            std::string_view stage, v1::View& view) const {
  const Thinned::Buckets buckets = rows_.within(period);
  const Scaling none;
  const Scaling& scaling = monitor != nullptr ? monitor->scaling() : none;
  Indices hidden;
  for (const std::string& name : names) {
    if (const ScaledTag* tag = find_in(scaling.tags, name)) hidden.push_back(tag - scaling.tags.data());
  }
  const std::vector<Normal> states = hidden.empty() ? std::vector<Normal>() : monitor->normals(stage);
  Expectation fit;
  if (!states.empty()) {
    Table rows = scaled(buckets, scaling, view.model());
    blank_spells(rows, buckets, scaling, hidden, view);
    fit = expect(states, rows, hidden);
  }

  Index shown = 0;
  for (const std::string& name : names) {
    const int column = tags_.column_of(name);
    const ScaledTag* tag = find_in(scaling.tags, name);
    const ScaledTag* flat = find_in(scaling.flat, name);
    const Index place = tag != nullptr ? shown++ : 0;
    if (column < 0) continue;
    std::vector<Thinned::Bucket> own = column_of(buckets, column + 1, tag != nullptr ? tag : flat);
    const std::int64_t held = tag != nullptr ? tag->hold : flat != nullptr ? flat->hold : 0;
    hold(own, std::min<std::int64_t>(held, (kLatestTime - kEarliestTime) / interval_) * interval_);
    for (Index i = 0; i < std::ssize(own); ++i) {
      if (buckets[i]->mean(0) > 0) continue;  // no model holds while the plant is stopped
      std::vector<double>& parts = own[i].means;
      if (flat != nullptr) parts[kUsualLow] = parts[kUsualHigh] = as_of(own[i].middle(), name, flat->median);
      if (tag == nullptr) continue;
      if (states.empty()) {
        parts[kUsualLow] = tag->low;
        parts[kUsualHigh] = tag->low + 4 * tag->scale;
        continue;
      }
      const double origin = tag->median + as_of(own[i].middle(), name, zero_point(name, view.model()));
      parts[kExpected] = origin + tag->scale * fit.value(i, place);
      parts[kOff] = parts[kValue] - parts[kExpected];
      parts[kMargin] = tag->scale * kDeviations * fit.sd(i, place);
      parts[kUsualLow] = origin + tag->scale * (fit.usual(i, place) - kDeviations * fit.usual_sd(i, place));
      parts[kUsualHigh] = origin + tag->scale * (fit.usual(i, place) + kDeviations * fit.usual_sd(i, place));
    }
    v1::Series& series = *view.add_tags();
    series.set_name(name);
    series.set_unit(tags_.tags()[column].unit);
    plot(own, interval_, series);
  }
}

}  // namespace millwatch::sensors
