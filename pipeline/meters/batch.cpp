#include "pipeline/meters/batch.hpp"

#include <numeric>

#include "pipeline/core/text.hpp"
#include "pipeline/meters/meter_settings.hpp"

namespace millwatch::meters {
namespace {

using v1::Metering;

constexpr std::size_t kLongestName = 128;

/// Clocks jitter, and some write 23:59:59 for midnight. Intervals must still meet exactly.
Second snapped(Second start, Second length) {
  if (length == 0) return start;
  const Second grain = std::gcd(length, kHour / 4);
  const Second nearest = floor_div(start + grain / 2, grain) * grain;
  return std::abs(start - nearest) <= std::min<Second>(length / 10, 120) ? nearest : start;
}

Second checked_length(Duration interval) {
  require(interval >= std::chrono::minutes{1} && interval <= std::chrono::days{400}, Reason::kMalformed,
          "an interval is {} ns long; send nanoseconds, from 1m to 400d", interval.count());
  return seconds_of(interval);
}

}  // namespace

Batch::Batch(const Message& message, const MeterConfig& config, const Crew& crew)
    : readings_(message),
      metering_(message.header.metering()),
      end_stamps_(metering_.stamps() == Metering::STAMPS_UNSPECIFIED ? config.end_stamps
                                                                     : metering_.stamps() == Metering::END),
      zero_is_missing_(metering_.has_zero_is_missing() ? metering_.zero_is_missing() : config.zero_is_missing) {
  const int names = readings_.names().size();
  require(names > 0 || readings_.rows() == 0, Reason::kMalformed,
          "the columns have no names; send each meter's in tags");
  require(metering_.measures_size() <= 1 || metering_.measures_size() == names, Reason::kMalformed,
          "there are {} measures for {} tags; send one for each, or one for all", metering_.measures_size(), names);
  require(Metering::Stamps_IsValid(metering_.stamps()) &&
              std::ranges::all_of(metering_.measures(), Metering::Measure_IsValid),
          Reason::kMalformed, "metering has an unknown measure or stamps");
  tags_.resize(names);
  crew.share_items(names, kValuesPerReading, [&](std::size_t i) { tags_[i] = describe(static_cast<int>(i), config); });
  check_intervals(message, config);
}

Batch::Tag Batch::describe(int index, const MeterConfig& config) const {
  const std::string& name = readings_.names()[index];
  // The refusals' words are made only when needed, as this runs for each meter of each message.
  if (name.empty() || !is_printable(name, kLongestName)) {
    throw Refused(Reason::kMalformed,
                  fmt::format("'{}' cannot name a meter; use 1 to {} bytes and no control characters", printable(name),
                              kLongestName));
  }
  const std::string_view text = readings_.units().empty() ? "" : trim(readings_.units()[index]);
  if (name == config.temperature) {
    const auto unit = text.empty() ? config.temperature_unit : parse_temperature_unit(text);
    require(unit.has_value(), Reason::kMalformed, "the unit of {} is '{}'; use C, F or K", name, printable(text));
    return {Tag::kTemperature, unit->freezing, unit->degree};
  }
  if (!config.wants(name)) return {};

  const auto unit = text.empty() ? config.unit : parse_energy_unit(text);
  require(text.empty() || unit, Reason::kMalformed,
          "the unit of {} is '{}'; use {}, or name it in temperature or exclude", name, printable(text), kUnit.takes);
  auto measure = metering_.measures().empty() ? Metering::MEASURE_UNSPECIFIED
                                              : metering_.measures(std::min(index, metering_.measures_size() - 1));
  if (measure == Metering::MEASURE_UNSPECIFIED) measure = config.measure;
  const bool power = unit ? unit->power : measure == Metering::POWER;
  if (measure != Metering::MEASURE_UNSPECIFIED && power != (measure == Metering::POWER)) {
    throw Refused(Reason::kMalformed,
                  fmt::format("{} is to be read as {}, but its unit is one of {}; put unit or measure right", name,
                              lower_case(Metering::Measure_Name(measure)), power ? "power" : "energy"));
  }
  return {power                           ? Tag::kPower
          : measure == Metering::REGISTER ? Tag::kRegister
                                          : Tag::kEnergy,
          0, unit ? unit->size : 1};
}

void Batch::check_intervals(const Message& message, const MeterConfig& config) {
  const auto& given = metering_.intervals_ns();
  require(given.size() <= 1 || std::cmp_equal(given.size(), readings_.rows()), Reason::kMalformed,
          "there are {} intervals for {} rows; send one for each, or one for all", given.size(), readings_.rows());
  const bool needed = std::ranges::any_of(tags_, &Tag::is_interval);
  for (std::size_t row = 0; given.size() > 1 && row < readings_.rows(); ++row) {
    if (readings_.dense() ? needed : tags_[readings_.first_column(row)].is_interval())
      checked_length(Duration{given[static_cast<int>(row)]});
  }
  const std::int64_t step = message.header.dense().times_ns().empty() ? message.header.dense().step_ns() : 0;
  const auto interval = !given.empty()                 ? Duration{given[0]}
                        : config.interval || step <= 0 ? config.interval
                                                       : Duration{step};
  if (given.size() > 1 || !needed) {
    length_ = interval >= std::chrono::minutes{1} && interval <= std::chrono::days{400} ? seconds_of(*interval) : 0;
    return;
  }
  require(interval.has_value(), Reason::kMalformed,
          "nothing says how long a reading covers; set the stream's interval, or send metering.intervals_ns");
  length_ = checked_length(*interval);
}

std::vector<Batch::Row> Batch::rows() const {
  std::vector<Row> rows(readings_.rows());
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    const Second stamp = seconds_of(readings_.time(i).time_since_epoch());
    const Second length = metering_.intervals_ns_size() > 1
                              ? seconds_of(std::clamp<Duration>(Duration{metering_.intervals_ns(static_cast<int>(i))},
                                                                {}, std::chrono::days{400}))
                              : length_;
    const auto quality = readings_.quality(i);
    rows[i] = {i,
               stamp,
               snapped(end_stamps_ ? stamp - length : stamp, length),
               static_cast<std::int32_t>(length),
               quality == v1::SparseSamples::UNCERTAIN,
               quality != v1::SparseSamples::UNCERTAIN && quality != v1::SparseSamples::GOOD};
  }
  if (!std::ranges::is_sorted(rows, {}, &Row::start)) std::ranges::stable_sort(rows, {}, &Row::start);
  return rows;
}

}  // namespace millwatch::meters
