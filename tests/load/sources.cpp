#include "tests/load/sources.hpp"

#include "daemon/demo/campus.hpp"
#include "daemon/demo/crystalliser.hpp"
#include "daemon/demo/vessel.hpp"
#include "tests/support/plant_rows.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::load {
namespace {

using demo::Vessel;

constexpr TimePoint kStart = std::chrono::sys_days{std::chrono::year{1990} / 1 / 1};
/// A prime, or a fit that samples at even steps would see the same few again and again.
constexpr std::size_t kRows = 16001;
constexpr std::size_t kFrames = 512;
constexpr int kRecords = 2000;
constexpr std::int64_t kBadRows = 10;
/// For each meter.
constexpr int kDaysBetweenWaste = 1000;
constexpr int kHoursBetweenOutages = 24'000;

/// Without a copy.
zmq::message_t view_of(std::span<const std::byte> bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size(), nullptr};
}

}  // namespace

SensorRows::SensorRows(int tags, Duration interval) : tags_(tags), interval_(interval) {
  std::vector<int> states(kRows);
  for (std::size_t i = 0; i < kRows; ++i) states[i] = static_cast<int>(i / 250 % 4);
  floats_ = test::plant_rows(states, tags);
  doubles_.assign(floats_.begin(), floats_.end());
}

std::span<const std::byte> SensorRows::memory(v1::ValueType type) const {
  return type == v1::FLOAT32 ? std::as_bytes(std::span(floats_)) : std::as_bytes(std::span(doubles_));
}

Source SensorRows::source(Cursor& cursor) const {
  const auto next = [this, &cursor] {
    const auto [most, type, fault_every] = cursor.shape;
    const std::size_t first = cursor.row % kRows;
    const std::size_t row_bytes = memory(type).size() / kRows;
    Parcel parcel{.rows = std::min(most, kRows - first)};
    parcel.frame = view_of(memory(type).subspan(first * row_bytes, parcel.rows * row_bytes));
    if (fault_every > 0 && cursor.row % fault_every >= fault_every - kBadRows) {
      std::vector<float> row(&floats_[first * tags_], &floats_[first * tags_] + tags_);
      row[cursor.row / fault_every * 97 % tags_] += 60;
      parcel.frame = zmq::message_t(row);
      if (++cursor.bad_rows == kBadRows) ++cursor.faults;
    } else {
      cursor.bad_rows = 0;
    }
    v1::DenseRows& dense = *parcel.header.mutable_dense();
    dense.set_rows(parcel.rows);
    dense.set_columns(tags_);
    dense.set_type(type);
    dense.set_start_ns(to_ns(kStart + cursor.row * interval_));
    dense.set_step_ns(interval_.count());
    cursor.row += static_cast<std::int64_t>(parcel.rows);
    parcel.time = kStart + (cursor.row - 1) * interval_;
    return parcel;
  };
  // A row is closed by the third after it. A hop's events have the time of its end, which is a row later.
  const auto lead = [this](const v1::Event& event) {
    return (event.alarm().kind() == v1::Alarm::FAULT ? 3 : 2) * interval_;
  };
  return {next, lead};
}

CameraFrames::CameraFrames() : black_(kBytes) {
  demo::Crystalliser crystalliser({.crystals = 11.5, .first_d50 = 40, .last_d50 = 40});
  for (std::size_t i = 0; i < kFrames; ++i) std::ranges::copy(crystalliser.next().pixels, std::back_inserter(pixels_));
}

Source CameraFrames::source(int per_message, Duration interval, std::int64_t dark_every) const {
  return {[=, this, frame = std::int64_t{0}]() mutable {
    Parcel parcel{.rows = static_cast<std::uint64_t>(per_message)};
    const bool dark = dark_every > 0 && frame % dark_every >= dark_every - kBadRows;
    parcel.frame = view_of(dark ? black_ : memory().subspan(frame % kFrames * kBytes, per_message * kBytes));
    v1::Images& images = *parcel.header.mutable_images();
    images.set_width(640);
    images.set_height(480);
    images.set_channels(1);
    images.set_type(v1::UINT8);
    images.set_count(per_message);
    for (int i = 0; i < per_message; ++i) images.add_times_ns(to_ns(parcel.time = kStart + frame++ * interval));
    return parcel;
  }};
}

Source vessel_records(int per_message, Duration step) {
  const auto vessel = std::make_shared<Vessel>(demo::VesselOptions{.samples = 8192});
  const auto samples = std::make_shared<std::vector<std::int16_t>>(test::busy_records(*vessel, kRecords, 0.5));
  const auto next = [=, record = std::int64_t{0}]() mutable {
    const std::span all = std::as_bytes(std::span(*samples));
    const std::size_t bytes = all.size() / kRecords;
    zmq::message_t frame = view_of(all.subspan(record % kRecords * bytes, per_message * bytes));
    std::vector<Vessel::Source> sources(per_message);
    for (Vessel::Source& source : sources) source.time = kStart + record++ * step;
    return Parcel{vessel->header(sources), std::move(frame), sources.size(), sources.back().time};
  };
  // A burst has the time of its first hit, anywhere in its record. So this may go back one message too far.
  return {next, [](const v1::Event&) { return -std::chrono::microseconds{4096}; }};
}

Source campus_hours(int buildings, int first_day) {
  const auto next = [campus = demo::Campus({.buildings = buildings}), hour = 24 * first_day]() mutable {
    std::vector<float> values;
    v1::Header header = campus.message(hour, 1, values);
    for (int building = 1; building < std::ssize(values); ++building) {
      if ((hour / 24 + building) % kDaysBetweenWaste < 3) values[building] *= 2;
      if ((hour + building) % kHoursBetweenOutages < 30) values[building] = NAN;
    }
    ++hour;
    return Parcel{std::move(header), zmq::message_t(values), 1, demo::Campus::kStart + std::chrono::hours{hour}};
  };
  // The default `lateness`. An alarm has the time at which its hour begins.
  return {next, [](const v1::Event& event) { return std::chrono::hours{event.has_alarm() ? 37 : 36}; }};
}

}  // namespace millwatch::load
