#include "pipeline/sensors/tag_plots.hpp"

#include <algorithm>

#include "pipeline/core/series.hpp"

namespace millwatch::sensors {
namespace {

constexpr double kDeviations = 3;

enum Part : std::size_t { kValue, kExpected, kMargin, kUsualLow, kUsualHigh, kOff, kParts };

const ScaledTag* find_in(const std::vector<ScaledTag>& tags, const std::string& name) {
  const auto place = find_tag(tags, name);
  return place ? &tags[*place] : nullptr;
}

/// A tag's zero through time.
class Zero {
 public:
  Zero(const TagPlots& plots, const std::string& tag, const v1::ModelStatus& model)
      : earlier_(plots.earlier.contains(tag) ? plots.earlier.at(tag) : EarlierZeros()),
        present_(zero_of(tag, plots.scaling, model)) {}

  double at(TimePoint time) const {
    const auto then = earlier_.upper_bound(time);
    return then != earlier_.end() ? then->second : present_;
  }

 private:
  EarlierZeros earlier_;
  double present_;
};

/// A tag that is known to be off would bend what is expected of all others. An alarm's start is only about right, so
/// this begins a window earlier.
void blank_spells(Table& rows, const Thinned::Buckets& buckets, const Scaling& scaling, const Indices& hidden,
                  const v1::View& view) {
  const auto lead = std::chrono::round<Duration>(std::chrono::duration<double>(view.window_seconds()));
  for (const v1::Spell& spell : view.in_alarm()) {
    const auto tag = find_tag(scaling.tags, spell.tag());
    if (!tag || std::ranges::count(hidden, *tag) > 0) continue;
    const auto first = std::ranges::lower_bound(buckets, time_of(spell.start()) - lead, {}, &Bucket::last);
    const auto end = spell.has_end()
                         ? std::ranges::upper_bound(first, buckets.end(), time_of(spell.end()), {}, &Bucket::first)
                         : buckets.end();
    rows.col(*tag).segment(first - buckets.begin(), end - first) = NAN;
  }
}

/// A bucket from before the model knew the tag's sentinels may hold one.
bool is_spoilt(const Bucket& bucket, const ScaledTag& tag) {
  return std::ranges::any_of(tag.sentinels, [&](double sentinel) {
    const double slack = 1e-6 * std::abs(sentinel - bucket.mean(tag.column + 1));
    return std::abs(bucket.low(tag.column + 1) - sentinel) <= slack ||
           std::abs(bucket.high(tag.column + 1) - sentinel) <= slack;
  });
}

/// One column of each bucket, with room for its bands.
std::vector<Bucket> column_of(const Thinned::Buckets& buckets, std::size_t column, const ScaledTag* tag) {
  std::vector<Bucket> own;
  own.reserve(buckets.size());
  for (const Bucket* bucket : buckets) {
    Bucket& one = own.emplace_back(Bucket{bucket->first, bucket->last, bucket->rows, std::vector<double>(kParts, NAN),
                                          std::vector<float>(kParts), std::vector<float>(kParts)});
    if (std::isnan(bucket->mean(column)) || (tag != nullptr && is_spoilt(*bucket, *tag))) continue;
    one.means[kValue] = bucket->mean(column);
    one.below[kValue] = static_cast<float>(bucket->mean(column) - bucket->low(column));
    one.above[kValue] = static_cast<float>(bucket->high(column) - bucket->mean(column));
  }
  return own;
}

void plot(const std::vector<Bucket>& own, Duration interval, v1::Series& series) {
  Thinned::Buckets pointers(own.size());
  std::ranges::transform(own, pointers.begin(), [](const Bucket& bucket) { return &bucket; });
  const Plotted plotted(pointers, interval);
  plotted.describe(kValue, series);
  plotted.means(kExpected, *series.mutable_expected());
  plotted.means(kMargin, *series.mutable_margin());
  plotted.means(kUsualLow, *series.mutable_usual_low());
  plotted.means(kUsualHigh, *series.mutable_usual_high());
  if (!series.expected().empty()) plotted.extremes(kOff, *series.mutable_off_low(), *series.mutable_off_high());
  for (const Bucket& bucket : own) series.set_coarsest(std::max(series.coarsest(), bucket.rows));
}

/// Fills the gaps of a tag that comes less often than the rows, for as long as its last value counts.
void hold(std::vector<Bucket>& own, Duration patience) {
  const Bucket* good = nullptr;
  for (Bucket& bucket : own) {
    if (!std::isnan(bucket.means[kValue])) {
      good = &bucket;
    } else if (good != nullptr && bucket.last - good->last <= patience) {
      bucket.means[kValue] = good->means[kValue];
    }
  }
}

Duration patience_of(const ScaledTag& tag, Duration interval) {
  return std::min<std::int64_t>(tag.hold, (kLatestTime - kEarliestTime) / interval) * interval;
}

/// A column for each measurement, with gaps held as the monitor holds them.
Table scaled(const TagPlots& plots, const Thinned::Buckets& buckets, const v1::ModelStatus& model) {
  const std::vector<ScaledTag>& tags = plots.scaling.tags;
  std::vector<Zero> zeros;
  zeros.reserve(tags.size());
  for (const ScaledTag& tag : tags) zeros.emplace_back(plots, tag.name, model);
  Table rows(buckets.size(), tags.size());
  std::vector<const Bucket*> good(tags.size());
  for (Index i = 0; i < rows.rows(); ++i) {
    const Bucket& bucket = *buckets[i];
    for (Index j = 0; j < rows.cols(); ++j) {
      const ScaledTag& tag = tags[j];
      const double value = is_spoilt(bucket, tag) ? NAN : bucket.mean(tag.column + std::size_t{1});
      if (std::isnan(value)) {
        const bool held = good[j] != nullptr && bucket.last - good[j]->last <= patience_of(tag, plots.interval);
        rows(i, j) = held ? rows(i - 1, j) : NAN;
        continue;
      }
      rows(i, j) = (value - zeros[j].at(bucket.middle()) - tag.median) / tag.scale;
      good[j] = &bucket;
    }
  }
  for (const std::string& name : model.dropped_tags()) {
    if (const auto tag = find_tag(tags, name)) rows.col(*tag) = NAN;
  }
  return rows;
}

}  // namespace

double zero_of(const std::string& tag, const Scaling& scaling, const v1::ModelStatus& model) {
  if (const ScaledTag* flat = find_in(scaling.flat, tag)) return flat->median;
  for (const v1::ModelStatus::ZeroPoint& point : model.zero_points()) {
    if (point.tag() == tag) return point.has_offset() ? point.offset() : NAN;
  }
  return 0;
}

void TagPlots::operator()(v1::View& view) const {
  const Thinned::Buckets buckets = rows.within(period);
  Indices hidden;
  for (const Shown& one : shown) {
    if (const auto tag = find_tag(scaling.tags, one.tag.name)) hidden.push_back(*tag);
  }
  Expectation fit;
  if (!states.empty() && !hidden.empty()) {
    Table table = scaled(*this, buckets, view.model());
    blank_spells(table, buckets, scaling, hidden, view);
    fit = expect(states, table, hidden);
  }

  Index fitted = 0;
  for (const auto& [named, column] : shown) {
    const ScaledTag* tag = find_in(scaling.tags, named.name);
    const ScaledTag* flat = find_in(scaling.flat, named.name);
    const ScaledTag* either = tag != nullptr ? tag : flat;
    const Index place = tag != nullptr ? fitted++ : 0;
    const Zero zero(*this, named.name, view.model());
    std::vector<Bucket> own = column_of(buckets, column + 1, either);
    hold(own, either != nullptr ? patience_of(*either, interval) : Duration{});
    for (Index i = 0; i < std::ssize(own); ++i) {
      if (buckets[i]->mean(0) > 0) continue;  // no model holds while the plant is stopped
      std::vector<double>& parts = own[i].means;
      if (flat != nullptr) parts[kUsualLow] = parts[kUsualHigh] = zero.at(own[i].middle());
      if (tag == nullptr) continue;
      if (states.empty()) {
        parts[kUsualLow] = tag->low;
        parts[kUsualHigh] = tag->low + 4 * tag->scale;
        continue;
      }
      const double origin = tag->median + zero.at(own[i].middle());
      parts[kExpected] = origin + tag->scale * fit.value(i, place);
      parts[kOff] = parts[kValue] - parts[kExpected];
      parts[kMargin] = tag->scale * kDeviations * fit.sd(i, place);
      parts[kUsualLow] = origin + tag->scale * (fit.usual(i, place) - kDeviations * fit.usual_sd(i, place));
      parts[kUsualHigh] = origin + tag->scale * (fit.usual(i, place) + kDeviations * fit.usual_sd(i, place));
    }
    v1::Series& series = *view.add_tags();
    series.set_name(named.name);
    series.set_unit(named.unit);
    plot(own, interval, series);
  }
}

}  // namespace millwatch::sensors
