#include "daemon/feeds/sensor_files.hpp"

#include "daemon/config/daemon_settings.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch {

files::TableOptions table_options(const Settings& settings, Duration interval) {
  return {.zone = settings.text(kZone),
          .date_order = settings.text(kDateOrder),
          .decimal = settings.text(kDecimal),
          .delimiter = settings.text(kDelimiter),
          .layout = settings.text(kLayout),
          .time_column = settings.text(kTimeColumn),
          .encoding = settings.text(kEncoding),
          .interval = interval,
          .quality = settings.text(kQuality),
          .tag_column = settings.text(kTagColumn)};
}

SensorFiles::SensorFiles(const std::vector<std::filesystem::path>& files, const Settings& settings)
    : table_(files, table_options(settings, settings.duration(sensors::kInterval))) {}

std::vector<std::string> SensorFiles::notes() const {
  if (reading_.valid()) reading_.wait();
  return table_.notes();
}

void SensorFiles::limit(std::size_t bytes, Duration span) {
  // A sparse sample's value, time and tag, and as much again to leave room for the names.
  constexpr std::size_t kBytesPerValue = 40;
  const std::size_t most = std::min(std::size_t{1} << 17, bytes / kBytesPerValue);
  const double rows = to_seconds(span) / std::max(to_seconds(survey().step), 1e-9);
  most_values_ = static_cast<std::size_t>(
      std::clamp(rows * static_cast<double>(survey().tags.size()), 1.0, static_cast<double>(most)));
}

std::string SensorFiles::sent_to(const std::string& stream) const {
  return fmt::format("Sent {} of {} to {}, {} to {}.", count_of(survey().rows, "line"),
                     count_of(survey().tags.size(), "tag"), stream, format_time(survey().first),
                     format_time(survey().last));
}

bool SensorFiles::next() {
  const auto read = [this] { return table_.next(ahead_, most_values_); };
  if (!(reading_.valid() ? reading_.get() : read())) return false;
  std::swap(batch_, ahead_);
  reading_ = std::async(std::launch::async, read);

  rows_read_ += batch_.times.size();
  if (batch_.tag.empty()) {
    v1::DenseRows& dense = *header_.mutable_dense();
    describe(dense);
    dense.set_rows(batch_.times.size());
    dense.set_columns(survey().tags.size());
  } else {
    v1::SparseSamples& sparse = *header_.mutable_sparse();
    describe(sparse);
    sparse.mutable_tag()->Assign(batch_.tag.begin(), batch_.tag.end());
  }
  return true;
}

template <class Body>
void SensorFiles::describe(Body& body) {
  body.set_type(v1::FLOAT64);
  // Columns without a header go unnamed, so that the stream checks their number.
  if (body.tags().empty() && (survey().named || !batch_.tag.empty())) {
    body.mutable_tags()->Assign(survey().tags.begin(), survey().tags.end());
    body.mutable_units()->Assign(survey().units.begin(), survey().units.end());
  }
  body.clear_times_ns();
  for (const TimePoint time : batch_.times) body.add_times_ns(to_ns(time));
}

}  // namespace millwatch
