#include "daemon/config/acoustic.hpp"

#include "daemon/config/daemon_settings.hpp"
#include "daemon/config/periods.hpp"
#include "daemon/files/acoustic/sensor_places.hpp"
#include "pipeline/acoustic/acoustic_settings.hpp"
#include "pipeline/acoustic/amounts.hpp"

namespace millwatch {

void resolve_acoustic(Settings& settings) {
  if (settings.has(kBaselineFile))
    throw settings.error(kBaselineFile, "an acoustic stream learns no baseline; leave it out");
  if (settings.has(kSplit) && settings.has(acoustic::kRecords) && !settings.flag(acoustic::kRecords))
    throw settings.error(kSplit, "split cuts files into records; set records: true, or leave it out");
  acoustic::channels_of(settings, kChannels);
  acoustic::frequency_of(settings, kSampleRate);
  if (settings.has(kStart)) read_time(settings, kStart.key, settings.text(kStart));
  if (!settings.has(acoustic::kSensors)) return;

  std::vector<double> figures;
  try {
    files::TextFile file(settings.text(acoustic::kSensors), settings.text(kEncoding));
    const bool line = settings.text(acoustic::kGeometry) == "line";
    for (const auto& sensor :
         files::read_sensor_places(file, {settings.text(kDelimiter), settings.text(kDecimal), !line}))
      figures.insert(figures.end(), sensor.begin(), sensor.end());
  } catch (const InputError& error) {
    throw settings.error(acoustic::kSensors, std::string("sensors ") + error.what());
  }
  settings.set_measured(acoustic::kSensors, std::move(figures));
}

}  // namespace millwatch
