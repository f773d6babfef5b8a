#include "daemon/config/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "daemon/config/acoustic.hpp"
#include "daemon/config/addresses.hpp"
#include "daemon/config/background.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/config/feeds.hpp"
#include "daemon/config/meters.hpp"
#include "daemon/config/periods.hpp"
#include "daemon/config/selection.hpp"
#include "daemon/config/yaml_source.hpp"
#include "daemon/files/sensor_table.hpp"
#include "pipeline/core/stream.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/meter_settings.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch {
namespace {

constexpr std::size_t kLongestName = 64;

Schema stream_schema(const StreamKind& kind) {
  // Commands take times too.
  Schema reading = kind.name == "sensors" || kind.name == "meters" ? file_schema() : Schema{&kZone, &kDateOrder};
  if (kind.name == "meters") std::ranges::copy(meter_file_schema(), std::back_inserter(reading));
  if (kind.name == "acoustic") {
    reading.insert(reading.end(), {&kDecimal, &kDelimiter, &kEncoding});  // for the sensor table
    std::ranges::copy(recording_schema(), std::back_inserter(reading));
  }
  Schema all;
  for (const Schema& part : {common_stream_schema(), feed_schema(), Stream::alarm_schema(), kind.schema(), reading}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

bool has_key(const Schema& schema, std::string_view key) { return std::ranges::count(schema, key, &Setting::key) > 0; }

void check_stream_name(const YamlEntry& stream) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  // It names a folder too, which "." and ".." cannot.
  if (stream.key.find_first_not_of('.') != std::string::npos && stream.key.size() <= kLongestName &&
      std::ranges::all_of(stream.key, plain))
    return;
  throw InputError(fmt::format("{}: '{}' cannot name a stream; use up to {} ASCII letters, digits, '_', '-' and '.'",
                               stream.where, printable(stream.key), kLongestName));
}

StreamConfig read_stream(const YamlSource& source, const YamlEntry& stream) {
  check_stream_name(stream);
  const std::vector<YamlEntry> entries = source.entries(stream);
  const auto kind = std::ranges::find(entries, kKind.key, &YamlEntry::key);
  // Without a kind, go on as the one that knows the most keys: a misspelt `kind` is then reported as such.
  const StreamKind& likeliest = *std::ranges::max_element(stream_kinds(), {}, [&](const StreamKind& each) {
    return std::ranges::count_if(
        entries, [schema = each.schema()](const YamlEntry& entry) { return has_key(schema, entry.key); });
  });
  StreamConfig config(stream.key, kind != entries.end() ? find_kind(kind->value.Scalar(), kind->where) : likeliest,
                      stream.where);
  for (const YamlEntry& entry : entries) {
    if (has_key(daemon_schema(), entry.key) || entry.key == "cluster") {
      throw InputError(fmt::format("{}: {} belongs at the top level, not in a stream", entry.where, entry.key));
    }
    source.apply(entry, config.settings);
  }
  if (kind == entries.end()) {
    throw InputError(
        fmt::format("{}: stream '{}' needs a kind, as in 'kind: {}'", stream.where, stream.key, likeliest.name));
  }
  config.check();
  return config;
}

}  // namespace

StreamConfig::StreamConfig(std::string name, const StreamKind& kind, std::string where)
    : name(std::move(name)), kind(&kind), settings(stream_schema(kind), std::move(where)) {}

void StreamConfig::assign(const std::string& assignment) {
  const auto equals = assignment.find('=');
  if (equals == std::string::npos) {
    throw InputError(fmt::format("--set takes KEY=VALUE, as in window=12h, not '{}'", printable(assignment)));
  }
  const YamlSource source = YamlSource::from_argument(assignment.substr(equals + 1));
  YamlEntry entry = source.root();
  entry.key = trim(std::string_view(assignment).substr(0, equals));
  source.apply(entry, settings);
}

void StreamConfig::assign_for_reading(const std::string& assignment) {
  assign(assignment);
  const std::string key(trim(std::string_view(assignment).substr(0, assignment.find('='))));
  const bool reads = is_acoustic() ? has_key(recording_schema(), key) || key == kZone.key || key == kDateOrder.key
                                   : has_key(file_schema(), key) || key == "interval";
  if (reads && !is_camera()) return;
  if (is_meters() && (has_key(meters::source_schema(), key) || has_key(meter_file_schema(), key) ||
                      key == meters::kMeters.key || key == meters::kExclude.key))
    return;
  throw InputError(fmt::format(
      "--set {} would change nothing here, as the daemon applies it; set it in the daemon's settings file", key));
}

void StreamConfig::check() {
  if (is_acoustic()) resolve_acoustic(settings);
  kind->check(settings);
  Stream::check_alarm_settings(*kind, settings);
  if (settings.has(sensors::selection::kEvery)) check_selection(settings);
  for (const Setting* feed : {&kSubscribe, &kPull}) {
    if (settings.has(*feed)) check_endpoint(settings, *feed);
  }
  check_feeds(settings, takes_readings());
  const auto check_file_setting = [&](const Setting& setting, const files::TableOptions& options) {
    try {
      if (settings.has(setting)) files::check_options(options);
    } catch (const InputError& error) {
      throw settings.error(setting, error.what());
    }
  };
  check_file_setting(kZone, {.zone = settings.text(kZone)});
  check_file_setting(kFileZone, {.zone = settings.text(kFileZone)});
  check_file_setting(kEncoding, {.encoding = settings.text(kEncoding)});
  if (is_meters()) resolve_meters(settings);
  resolve_periods(settings);
  resolve_background(settings);
}

v1::StreamInfo StreamConfig::info() const {
  v1::StreamInfo info;
  info.set_kind(std::string(kind->name));
  for (const Setting* setting : settings.schema()) {
    if (settings.has(*setting) && setting->is_one_word())
      (*info.mutable_settings())[std::string(setting->key)] = settings.text(*setting);
  }
  return info;
}

StreamConfig StreamConfig::from_info(const std::string& name, const v1::StreamInfo& info, const std::string& where) {
  StreamConfig stream(name, find_kind(info.kind(), where));
  for (const Setting* setting : stream.settings.schema()) {
    const auto given = info.settings().find(std::string(setting->key));
    if (given != info.settings().end()) stream.settings.set(*setting, {given->second}, where);
  }
  return stream;
}

const StreamConfig& Config::stream(const std::string& name) const {
  const auto found = std::ranges::find(streams, name, &StreamConfig::name);
  if (found != streams.end()) return *found;
  std::vector<std::string> names(streams.size());
  std::ranges::transform(streams, names.begin(), &StreamConfig::name);
  throw InputError(no_such_stream(name, names));
}

const StreamConfig& Config::chosen_stream(const std::string& name) const {
  if (!name.empty()) return stream(name);
  if (streams.size() == 1) return streams[0];
  throw InputError(fmt::format("{} has several streams; choose one with --stream", file.string()));
}

std::string no_such_stream(const std::string& name, std::span<const std::string> streams) {
  if (streams.empty()) return fmt::format("there is no stream '{}'", printable(name));
  return fmt::format("there is no stream '{}'; the nearest is '{}'", printable(name), nearest(name, streams));
}

Config load_config(const std::filesystem::path& file) {
  const YamlSource source = YamlSource::from_file(file);
  Config config{.file = file};
  for (const YamlEntry& entry : source.entries(source.root())) {
    if (entry.key == kStreams.key) {
      for (const YamlEntry& stream : source.entries(entry)) config.streams.push_back(read_stream(source, stream));
    } else if (entry.key == "mqtt" || entry.key == "influx" ||
               std::ranges::any_of(stream_kinds(),
                                   [&](const auto& kind) { return has_key(stream_schema(kind), entry.key); })) {
      throw InputError(
          fmt::format("{}: {} belongs in a stream; indent it below the stream's name", entry.where, entry.key));
    } else {
      source.apply(entry, config.settings);
    }
  }
  if (config.streams.empty()) {
    throw InputError(
        fmt::format("{}: there are no streams; add one, as in 'streams: {{mill: {{kind: sensors}}}}'", file.string()));
  }
  for (const Setting* socket : {&kListenIngest, &kListenEvents, &kListenControl})
    check_endpoint(config.settings, *socket);
  http_address(config.settings);
  alertmanager_urls(config.settings);
  check_client_ids(config.streams);
  resolve_cluster(config);
  return config;
}

const StreamKind& find_kind(const std::string& name, const std::string& where) {
  std::vector<std::string_view> names;
  for (const StreamKind& kind : stream_kinds()) {
    if (kind.name == lower_case(name)) return kind;
    names.push_back(kind.name);
  }
  throw InputError(
      fmt::format("{}: there is no kind of stream '{}'; use {}", where, printable(name), fmt::join(names, " or ")));
}

Schema top_level_schema() {
  Schema schema = daemon_schema();
  std::ranges::copy(cluster_schema(), std::back_inserter(schema));
  return schema;
}

Schema common_stream_schema() {
  return {&kKind,    &kBaselineFile, &kQueue,           &kSubscribe,    &kPull,       &kServerKey,
          &kJournal, &kJournalLimit, &kCheckpointEvery, &kHistoryLimit, &kHistoryAge, &kOwner};
}

}  // namespace millwatch
