#include "daemon/feeds/meter_files.hpp"

#include <algorithm>

#include "daemon/config/daemon_settings.hpp"
#include "daemon/feeds/sensor_files.hpp"
#include "daemon/files/meters/meter_table.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/meter_settings.hpp"

namespace millwatch {
namespace {

using files::Measure;
using files::MeterTable;

constexpr std::size_t kMostTags = 65536;
constexpr std::size_t kMostBytes = std::size_t{16} << 20;
/// For the stream's name, the sender's numbers and the like.
constexpr std::size_t kRoomForHeader = 512;
constexpr std::size_t kUsualValues = std::size_t{1} << 17;

files::MeterOptions meter_options(const Settings& settings, bool pick_temperature) {
  const auto text = [&](const Setting& setting) { return settings.has(setting) ? settings.text(setting) : ""; };
  const auto list = [&](const Setting& setting) {
    return settings.has(setting) ? settings.list(setting) : std::vector<std::string>();
  };
  const auto interval =
      settings.has(meters::kInterval) ? std::optional(settings.duration(meters::kInterval)) : std::nullopt;
  return {.table = table_options(settings, interval.value_or(std::chrono::hours{1})),
          .readings = settings.text(meters::kMeasure),
          .unit = settings.text(meters::kUnit),
          .stamps = settings.text(meters::kStamps),
          .interval = interval,
          .zero_is_missing = settings.flag(meters::kZeroIsMissing),
          .temperature = text(meters::kTemperature),
          .temperature_unit = settings.text(meters::kTemperatureUnit),
          .meters = list(meters::kMeters),
          .exclude = list(meters::kExclude),
          .meter_name = text(kMeterName),
          .file_zone = text(kFileZone),
          .has_modulus = settings.has(meters::kModulus),
          .pick_temperature = pick_temperature};
}

/// Its name, unit and measure on the wire.
std::size_t bytes_of(const MeterTable::Tag& tag) { return tag.name.size() + tag.unit.size() + 8; }

template <class Field>
void keep_one_if_all_equal(Field& field) {
  if (std::ranges::adjacent_find(field, std::not_equal_to<>()) == field.end()) field.Truncate(1);
}

}  // namespace

/// Cuts a table into messages.
class MeterFiles::Packer {
 public:
  Packer(const std::vector<std::filesystem::path>& paths, const Settings& settings, bool pick_temperature)
      : table(paths, meter_options(settings, pick_temperature)),
        latest(table.survey().first),
        zero_is_missing_(settings.flag(meters::kZeroIsMissing)),
        lateness_(settings.duration(meters::kLateness)) {}

  void limit(std::size_t bytes, Duration span) {
    bytes_ = std::min(bytes - std::min(bytes / 2, kRoomForHeader), kMostBytes);
    span_ = span;
  }

  bool next() { return table.columns().empty() ? next_sparse() : next_dense(); }

  MeterTable table;
  v1::Header header;
  std::span<const double> values;
  TimePoint latest;
  std::uint64_t rows_read = 0;

 private:
  template <class Body>
  void begin(Body& body) {
    body.Clear();
    body.set_type(v1::FLOAT64);
    v1::Metering& metering = *header.mutable_metering();
    metering.Clear();
    metering.set_stamps(v1::Metering::START);
    metering.set_zero_is_missing(zero_is_missing_);
  }

  template <class Body>
  void add_tag(Body& body, const MeterTable::Tag& tag) {
    body.add_tags(tag.name);
    body.add_units(tag.unit);
    header.mutable_metering()->add_measures(tag.measure == Measure::kPower      ? v1::Metering::POWER
                                            : tag.measure == Measure::kRegister ? v1::Metering::REGISTER
                                                                                : v1::Metering::ENERGY);
  }

  /// Divides the columns among as few messages as will do, and works out how many rows those can hold.
  void plan_parts() {
    const auto columns = table.columns();
    std::size_t whole = sizeof(TimePoint);
    for (const std::uint32_t series : columns) whole += bytes_of(table.tag(series)) + sizeof(double);
    const bool split = columns.size() > kMostTags || whole > bytes_;
    // Enough rows that the names are a small part of the work.
    most_rows_ = std::max<std::size_t>(kUsualValues / columns.size(), 32);
    for (std::size_t begin = 0, end = 0; begin < columns.size(); begin = end) {
      std::size_t names = 0;
      do {
        names += bytes_of(table.tag(columns[end++]));
      } while (end < columns.size() && (!split || (end - begin < kMostTags && names + 8 * (end - begin) < bytes_ / 2)));
      part_ends_.push_back(end);
      const std::size_t rows = (bytes_ - std::min(bytes_, names)) / (sizeof(double) * (end - begin + 1));
      most_rows_ = std::clamp<std::size_t>(rows, 1, most_rows_);
    }
    // The first part must not move the stream's clock so far that the others come late.
    if (part_ends_.size() > 1) span_ = std::min(span_, lateness_ / 4);
    part_ = part_ends_.size();
    ahead_ = table.next_row(rows_);
  }

  /// The rows of a round of messages. One more is read, to know its time.
  bool read_rows() {
    if (!ahead_) return false;
    rows_.erase(rows_.begin(), rows_.end() - std::ssize(table.columns()));
    times_.clear();
    do {
      times_.push_back(to_ns(latest = *ahead_));
      ahead_ = table.next_row(rows_);
    } while (ahead_ && times_.size() < most_rows_ && *ahead_ - from_ns(times_[0]) < span_);
    rows_read += times_.size();
    return true;
  }

  bool next_dense() {
    if (part_ends_.empty()) plan_parts();
    if (part_ == part_ends_.size()) {
      if (!read_rows()) return false;
      part_ = 0;
    }
    const std::size_t width = table.columns().size();
    const std::size_t first = part_ == 0 ? 0 : part_ends_[part_ - 1];
    const std::size_t count = part_ends_[part_++] - first;
    v1::DenseRows& dense = *header.mutable_dense();
    if (count < width || dense.tags().empty()) {
      begin(dense);
      for (const std::uint32_t series : table.columns().subspan(first, count)) add_tag(dense, table.tag(series));
      keep_one_if_all_equal(*header.mutable_metering()->mutable_measures());
      header.mutable_metering()->add_intervals_ns(table.row_interval().count());
    }
    dense.set_rows(times_.size());
    dense.set_columns(count);
    dense.mutable_times_ns()->Assign(times_.begin(), times_.end());
    values = std::span(rows_).first(times_.size() * width);
    if (count == width) return true;
    samples_.clear();
    for (std::size_t row = 0; row < times_.size(); ++row) {
      const auto part = values.subspan(row * width + first, count);
      samples_.insert(samples_.end(), part.begin(), part.end());
    }
    values = samples_;
    return true;
  }

  bool next_sparse() {
    // Its value, time, tag, quality and interval.
    constexpr std::size_t kBytesPerSample = 8 + 8 + 3 + 1 + 8;
    if (!waiting_) waiting_ = table.next();
    if (!waiting_) return false;
    v1::SparseSamples& sparse = *header.mutable_sparse();
    begin(sparse);
    v1::Metering& metering = *header.mutable_metering();
    slots_.resize(table.name_count());
    samples_.clear();
    ++message_;
    bool estimates = false;
    const TimePoint first = waiting_->time;
    for (std::size_t bytes = 0; waiting_ && samples_.size() < kUsualValues; waiting_ = table.next()) {
      const files::Reading& reading = *waiting_;
      const MeterTable::Tag tag = table.tag(reading.series);
      Slot& slot = slots_[tag.number];
      const bool is_new = slot.message != message_;
      bytes += kBytesPerSample + (is_new ? bytes_of(tag) : 0);
      // A message gives a name one unit and measure, though its files may differ.
      const bool fits = is_new ? static_cast<std::size_t>(sparse.tags_size()) < kMostTags
                               : slot.unit == &tag.unit && slot.measure == tag.measure;
      if (!samples_.empty() && (!fits || bytes > bytes_ || reading.time - first >= span_)) break;
      if (is_new) {
        slot = {message_, static_cast<std::uint32_t>(sparse.tags_size()), &tag.unit, tag.measure};
        add_tag(sparse, tag);
      }
      sparse.add_tag(slot.index);
      sparse.add_times_ns(to_ns(latest = reading.time));
      sparse.add_quality(reading.estimate ? v1::SparseSamples::UNCERTAIN : v1::SparseSamples::GOOD);
      metering.add_intervals_ns(reading.length.count());
      samples_.push_back(reading.value);
      estimates = estimates || reading.estimate;
    }
    if (!estimates) sparse.clear_quality();
    keep_one_if_all_equal(*metering.mutable_measures());
    keep_one_if_all_equal(*metering.mutable_intervals_ns());
    values = samples_;
    rows_read += samples_.size();
    return true;
  }

  /// A name's place in a sparse message.
  struct Slot {
    std::uint64_t message = 0;
    std::uint32_t index = 0;
    const std::string* unit = nullptr;
    Measure measure{};
  };

  bool zero_is_missing_;
  Duration lateness_;
  std::size_t bytes_ = kMostBytes;
  Duration span_ = Duration::max();
  std::vector<double> samples_;

  std::vector<std::size_t> part_ends_;
  std::size_t part_ = 0;
  std::size_t most_rows_ = 1;
  std::vector<std::int64_t> times_;
  std::vector<double> rows_;
  std::optional<TimePoint> ahead_;

  std::optional<files::Reading> waiting_;
  std::vector<Slot> slots_;
  std::uint64_t message_ = 0;
};

MeterFiles::MeterFiles(const std::vector<std::filesystem::path>& files, const Settings& settings, bool pick_temperature)
    : packer_(std::make_unique<Packer>(files, settings, pick_temperature)) {}

MeterFiles::~MeterFiles() = default;

const files::MeterSurvey& MeterFiles::survey() const { return packer_->table.survey(); }

void MeterFiles::limit(std::size_t bytes, Duration span) { packer_->limit(bytes, span); }

bool MeterFiles::next() { return packer_->next(); }

const v1::Header& MeterFiles::header() const { return packer_->header; }

std::span<const std::byte> MeterFiles::frame() const { return std::as_bytes(packer_->values); }

Duration MeterFiles::elapsed() const { return packer_->latest - survey().first; }

double MeterFiles::share_read() const {
  return to_seconds(elapsed()) / std::max(to_seconds(survey().last - survey().first), 1e-9);
}

std::uint64_t MeterFiles::rows_read() const { return packer_->rows_read; }

std::string MeterFiles::sent_to(const std::string& stream) const {
  const files::MeterSurvey& sent = survey();
  const std::string period = fmt::format("to {}, {} to {}", stream, format_time(sent.first), format_time(sent.last));
  if (sent.meters == 0) return fmt::format("Sent the temperature {}.", period);
  return fmt::format("Sent {} of {}{} {}, as {}.", count_of(sent.readings, "reading"), count_of(sent.meters, "meter"),
                     sent.temperature.empty() ? "" : " and the temperature", period, sent.meaning);
}

std::vector<std::string> MeterFiles::notes() const { return packer_->table.notes(); }

}  // namespace millwatch
