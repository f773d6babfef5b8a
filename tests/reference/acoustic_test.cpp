// The kernels against reference values that were computed in float64 from public recordings.
#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "daemon/files/acoustic/vallen_file.hpp"
#include "pipeline/acoustic/burst.hpp"
#include "pipeline/acoustic/linkage.hpp"
#include "tests/support/program.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace acoustic;
namespace fs = std::filesystem;

constexpr double kTolerance = 1e-5;
const Search kSteel{.low = {0, 0}, .high = {0.8, 0.8}};
const Search kRock{.low = {0, -0.05}, .high = {4.1, 0.05}};

fs::path path_of(const std::string& name) { return data_dir() / "acoustic" / name; }
std::vector<CsvRow> table(const std::string& name) { return read_csv(path_of(name)); }
Sound event_of(const std::string& set, const CsvRow& row) {
  return read_sound(path_of(set + "/events/" + row.at("event") + ".wav"));
}
MATCHER_P(IsNear, expected, "") { return std::abs(arg - expected) <= kTolerance * std::abs(expected); }
Recipe with(const Conditioning& conditioning, Picker picker = Picker::kAic) {
  return {.conditioning = conditioning, .picker = picker};
}

class AcousticReference : public DeviceTest {
 protected:
  void SetUp() override {
    REQUIRE_DATA();
    DeviceTest::SetUp();
    if (!IsSkipped()) examiner_ = kernels().examiner();
  }

  std::vector<Reading> examine(const Traces& traces, const Recipe& recipe, std::span<float> envelopes = {}) {
    examiner_->load(traces);
    return examiner_->examine(recipe, {}, envelopes);
  }

  void expect_trace(const Traces& trace, Recipe recipe, const CsvRow& golden) {
    const Reading found = examine(trace, recipe).at(0);
    if (golden.contains("threshold_index")) {
      EXPECT_EQ(found.first_over, golden("threshold_index"));
    }
    if (golden.contains("aic_index")) {
      EXPECT_EQ(found.pick, golden("aic_index"));
    }
    if (golden.contains("peak")) {
      EXPECT_THAT(found.peak, IsNear(golden("peak")));
    }
    for (const char* noise : {"noise_sd", "rms"}) {
      if (golden.contains(noise)) {
        EXPECT_THAT(found.noise, IsNear(golden(noise)));
      }
    }
    EXPECT_THAT(found.envelope_mean, IsNear(golden("env_mean")));
    EXPECT_THAT(found.envelope_max, IsNear(golden("env_max")));
    EXPECT_EQ(found.envelope_max_at, golden("env_argmax"));
    EXPECT_THAT(found.ratio, IsNear(golden("ratio_f64")));
    recipe.filter_block = 128;
    EXPECT_THAT(examine(trace, recipe).at(0).ratio, IsNear(golden("ratio_f128")));
  }

  /// The times are those of the sensors, in seconds.
  Fix locate(const Search& search, const std::vector<CsvRow>& sensors, const std::vector<double>& times, double speed) {
    std::vector<Arrival> arrivals;
    for (std::size_t i = 0; i < times.size(); ++i) {
      const CsvRow& s = sensors.at(i);
      arrivals.push_back(
          {{s("x_m"), s("y_m")}, s.contains("z_m") ? s("z_m") : 0, speed * (times[i] - std::ranges::min(times))});
    }
    return kernels().locator()->locate(search, arrivals, std::vector{0, static_cast<int>(times.size())}).at(0);
  }

  std::vector<double> picks(const Sound& sound, const Recipe& recipe) {
    std::vector<double> times;
    for (const Reading& reading : examine(sound.traces(), recipe)) times.push_back(reading.pick / sound.rate);
    return times;
  }

  static void expect_fix(const Fix& fix, const CsvRow& golden, const std::string& prefix = "") {
    EXPECT_NEAR(fix.position.x, golden(prefix + "x_m"), kTolerance);
    EXPECT_NEAR(fix.position.y, golden(prefix + "y_m"), kTolerance);
    EXPECT_THAT(fix.residual, IsNear(golden(prefix + "residual_m")));
  }

  std::vector<float> gouge_distances(Scaling scaling) {
    std::vector<std::vector<float>> spectra;
    std::vector<const float*> each;
    for (const CsvRow& event : table("rock-gouge/events.csv")) {
      examine(event_of("rock-gouge", event).traces(), {.conditioning = {.offset_samples = 4000}, .scaling = scaling});
      const auto spectrum = examiner_->spectra(std::vector{3});
      each.push_back(spectra.emplace_back(spectrum.begin(), spectrum.end()).data());
    }
    const auto comparer = kernels().comparer();
    comparer->load(each, bins_of(4000));
    const auto matrix = comparer->dissimilarities(distance_weight(scaling));
    return {matrix.begin(), matrix.end()};
  }

  std::vector<Hit> hits_of(const files::VallenFile::Record& record, const HitRules& rules) {
    std::vector<ChannelState> state{{.threshold = as_threshold(record.format.threshold())}};
    const Traces trace{record.samples.data(), SampleType::kInt16, 1, static_cast<int>(record.format.samples())};
    return kernels().scanner()->scan({trace, 0, true, {}, rules}, state).hits;
  }

  void TearDown() override { examiner_.reset(); }

  std::unique_ptr<Examiner> examiner_;
};

TEST_P(AcousticReference, HitsOfTheSteelPlate) {
  const AcousticConfig config(acoustic_config({}).settings);
  for (const char* name : {"steel-plate/sample.tradb", "steel-plate/sample_plain.tradb"}) {
    files::VallenFile file(path_of(name));
    ASSERT_EQ(file.records(), 4);
    for (const CsvRow& golden : table("steel-plate/golden_hits.csv")) {
      const auto index = static_cast<int>(golden("trai")) - 1;
      const files::VallenFile::Record record = file.read(index);
      std::vector<std::int16_t> samples(record.format.samples());
      std::memcpy(samples.data(), record.samples.data(), record.samples.size());
      EXPECT_EQ(record.format.channel_numbers(0), golden("channel"));
      EXPECT_EQ(samples.size(), golden("samples"));
      EXPECT_EQ(std::accumulate(samples.begin(), samples.end(), 0), golden("sum_counts"));

      const Format format{.rate = record.format.sample_rate(), .volts_per_count = record.format.volts_per_count()};
      const std::vector<Hit> hits = hits_of(record, config.hit_rules(format));
      ASSERT_EQ(hits.size(), 1);
      EXPECT_EQ(hits[0].first, golden("first_index"));
      EXPECT_EQ(hits[0].last, golden("last_index"));
      EXPECT_EQ(hits[0].sums.peak_at, golden("peak_index"));
      const v1::Hit hit = describe(hits[0], 1, "", {}, format, config).hit;
      EXPECT_THAT(hit.amplitude_db(), IsNear(golden("amplitude_db")));
      EXPECT_THAT(1e3 * hits[0].sums.peak * format.volts_per_count, IsNear(golden("amplitude_mv")));
      EXPECT_THAT(1e6 * hit.rise_seconds(), IsNear(golden("rise_us")));
      EXPECT_THAT(1e6 * hit.duration_seconds(), IsNear(golden("duration_us")));
      EXPECT_EQ(hit.counts(), golden("counts"));
      EXPECT_THAT(hit.energy_eu(), IsNear(golden("energy_eu")));
      EXPECT_THAT(hit.signal_strength_nvs(), IsNear(golden("signal_strength_nvs")));
      const Traces trace{record.samples.data(), SampleType::kInt16, 1, static_cast<int>(samples.size())};
      EXPECT_EQ(examine(trace, with({.threshold = 33})).at(0).pick, golden("aic_index"));
      EXPECT_EQ(hits_of(record, {500, 0, 500'000}).size(), (std::array{5, 14, 6, 4}.at(index)));
      EXPECT_EQ(hits_of(record, {500, 5000, 500'000}).size(), (std::array{2, 4, 2, 2}.at(index)));
    }
  }
}

TEST_P(AcousticReference, EnvelopesAndPicksOfTheSteelPlate) {
  const Sound sound = read_sound(path_of("steel-plate/event_4ch.wav"));
  const auto start_of = [&](int channel, int samples) {
    Traces trace = sound.traces().part(channel - 1, 1);
    trace.length = samples;
    return trace;
  };
  for (const CsvRow& golden : table("steel-plate/golden_wav.csv"))
    expect_trace(start_of(static_cast<int>(golden("channel")), static_cast<int>(golden("samples"))),
                 with({.threshold = 33}), golden);

  for (const auto& [column, corner] : {std::pair("envelope", 0.5), std::pair("envelope_lowpass_200khz", 200e3 / 5e6)}) {
    std::vector<float> envelope(8192);
    const float largest = examine(start_of(3, 8192), {.low_pass = corner}, envelope).at(0).envelope_max;
    const std::vector<CsvRow> rows = table("steel-plate/golden_envelope.csv");
    ASSERT_EQ(rows.size(), 512);
    for (const CsvRow& golden : rows) EXPECT_NEAR(envelope.at(golden("index")), golden(column), kTolerance * largest);
  }
}

TEST_P(AcousticReference, PositionOnTheSteelPlate) {
  const Sound sound = read_sound(path_of("steel-plate/event_4ch.wav"));
  std::map<std::string, std::vector<double>> times{
      {"instrument", {0, 0, 0, 0}},
      {"tradb_aic", {0, 0, 0, 0}},
      {"wav_aic", picks(sound, with({.threshold = 33}))},
      {"wav_threshold", picks(sound, with({.threshold = 33}, Picker::kThreshold))},
      {"wav_threshold_1mv", picks(sound, with({.threshold = 1e-3 / 3.0445285901e-6}, Picker::kThreshold))}};
  files::VallenFile file(path_of("steel-plate/sample.tradb"));
  for (int i = 0; i < 4; ++i) {
    const files::VallenFile::Record record = file.read(i);
    const Traces trace{record.samples.data(), SampleType::kInt16, 1, static_cast<int>(record.format.samples())};
    const std::size_t channel = record.format.channel_numbers(0) - 1;
    times["instrument"].at(channel) = to_seconds(record.start) + record.format.pretrigger() / 5e6;
    times["tradb_aic"].at(channel) =
        to_seconds(record.start) + examine(trace, with({.threshold = 33})).at(0).pick / 5e6;
    const Traces own = sound.traces().part(i, 1);
    const double mean = examine(own, {}).at(0).envelope_mean;
    times["wav_threshold_envelope_mean"].push_back(examine(own, with({.threshold = mean})).at(0).first_over / 5e6);
  }
  for (const CsvRow& golden : table("steel-plate/golden_location.csv")) {
    SCOPED_TRACE(golden.at("arrivals"));
    const Fix fix = locate(kSteel, table("steel-plate/sensors.csv"), times.at(golden.at("arrivals")), 5000);
    expect_fix(fix, golden);
    EXPECT_EQ(fix.on_edge, golden("x_m") == 0);
  }
}

TEST_P(AcousticReference, BearingNoise) {
  Sound sound = read_sound(path_of("bearing-noise/windows.wav"));
  sound.length = 8192;
  const std::vector<CsvRow> rows = table("bearing-noise/golden.csv");
  ASSERT_EQ(rows.size(), sound.traces().count);
  for (const CsvRow& golden : rows)
    expect_trace(sound.traces().part(static_cast<int>(golden("window")), 1),
                 with({.offset_samples = 8192, .noise_samples = 8192}), golden);
}

std::vector<CsvRow> sensors_of_drop(const CsvRow& event) {
  std::vector<CsvRow> sensors = table("rock-ball-drop/sensors.csv");
  std::erase_if(sensors,
                [&](const CsvRow& row) { return event.at("sensors").find(row.at("sensor")) == std::string::npos; });
  return sensors;
}

TEST_P(AcousticReference, BallDrops) {
  const Conditioning conditioning{.offset_samples = 300, .noise_samples = 300};
  const std::vector<CsvRow> channels = table("rock-ball-drop/golden_channels.csv");
  ASSERT_EQ(channels.size(), 144);
  for (const CsvRow& golden : channels)
    expect_trace(event_of("rock-ball-drop", golden).traces().part(static_cast<int>(golden("channel")) - 1, 1),
                 with(conditioning), golden);
  for (const CsvRow& golden : table("rock-ball-drop/events.csv")) {
    for (const auto& [prefix, picker] : {std::pair("aic_", Picker::kAic), std::pair("threshold_", Picker::kThreshold)})
      expect_fix(locate(kRock, sensors_of_drop(golden),
                        picks(event_of("rock-ball-drop", golden), with(conditioning, picker)), 6200),
                 golden, prefix);
  }
}

TEST_P(AcousticReference, GougeEvents) {
  const Recipe recipe = with({.offset_samples = 1, .high_pass = HighPass::at(200e3 / 10e6), .threshold = 0});
  const std::vector<CsvRow> channels = table("rock-gouge/golden_channels.csv");
  ASSERT_EQ(channels.size(), 132);
  for (const CsvRow& golden : channels)
    expect_trace(event_of("rock-gouge", golden).traces().part(static_cast<int>(golden("channel")) - 1, 1), recipe,
                 golden);
  for (const CsvRow& golden : table("rock-gouge/events.csv")) {
    SCOPED_TRACE(golden.at("event"));
    expect_fix(locate(kRock, table("rock-gouge/sensors.csv"), picks(event_of("rock-gouge", golden), recipe), 6200),
               golden, "aic_");
  }
}

TEST_P(AcousticReference, GougeSpectraAndClusters) {
  std::vector<Point> points;
  std::map<std::string, int> index;
  for (const CsvRow& event : table("rock-gouge/events.csv")) {
    index[event.at("event")] = static_cast<int>(points.size());
    points.push_back({event("aic_x_m"), event("aic_y_m")});
  }
  ASSERT_EQ(points.size(), 33);
  const std::vector<float> peak_scaled = gouge_distances(Scaling::kPeakScaled);
  const std::vector<float> unit_power = gouge_distances(Scaling::kUnitPower);
  for (const CsvRow& golden : table("rock-gouge/golden_spectral_distance.csv")) {
    const int cell = 33 * index.at(golden.at("a")) + index.at(golden.at("b"));
    EXPECT_THAT(peak_scaled[cell], IsNear(golden("peak_scaled")));
    EXPECT_THAT(unit_power[cell], IsNear(golden("unit_power")));
  }

  const auto comparer = kernels().comparer();
  const auto by_spectra = [&](double cut) {
    std::vector<float> matrix = unit_power;
    return link(matrix, 33, Linkage::kWpgma, cut);
  };
  const std::vector<int> neighbours = comparer->neighbours(points, {}, 0.01);
  const std::vector<int> places = link_points(*comparer, points, {}, 0.02);
  for (const CsvRow& golden : table("rock-gouge/golden_clusters.csv")) {
    const int i = index.at(golden.at("event"));
    EXPECT_EQ(neighbours[i], golden("neighbours_10mm"));
    EXPECT_EQ(places[i], golden("upgma_20mm"));
    EXPECT_EQ(by_spectra(0.5).labels[i], golden("wpgma_0p5"));
  }
  const Tree by_places = link(comparer->separations(points, {}), 33, Linkage::kUpgma, 1e9);
  for (const CsvRow& golden : table("rock-gouge/golden_merge_heights.csv")) {
    const auto step = static_cast<std::size_t>(golden("step")) - 1;
    EXPECT_NEAR(by_places.heights.at(step), golden("upgma_location_m"), 1e-9 + kTolerance * golden("upgma_location_m"));
    EXPECT_THAT(by_spectra(1e9).heights.at(step), IsNear(golden("wpgma_unit_power")));
  }
}

// The rest is the program, with nothing set but the sensors and the speed.

TEST_P(AcousticReference, AnalyzePlacesTheBallDrops) {
  const TempDir folder;
  for (const std::string records : {"true", "false"}) {
    std::vector<double> errors;
    for (const CsvRow& event : table("rock-ball-drop/events.csv")) {
      std::string sensors = "channel,x_m,y_m,z_m\n";
      for (int channel = 0; const CsvRow& s : sensors_of_drop(event))
        sensors += std::to_string(++channel) + "," + s.at("x_m") + "," + s.at("y_m") + "," + s.at("z_m") + "\n";
      const Finished run =
          millwatch({"analyze", "acoustic", path_of("rock-ball-drop/events/" + event.at("event") + ".wav"), "--json",
                     "--device", GetParam(), "--set", "records=" + records, "--set", "speed=6200", "--set",
                     "sensors=" + folder.write("s.csv", sensors).string()});
      const std::vector<v1::Burst> bursts = bursts_in(parse_events(run.out));
      ASSERT_EQ(bursts.size(), 1) << event.at("event") << run.err;
      ASSERT_TRUE(bursts[0].passed() && bursts[0].located()) << run.out;
      errors.push_back(std::hypot(bursts[0].x() - event("published_x_m"), bursts[0].y() - event("published_y_m")));
    }
    std::ranges::sort(errors);
    ASSERT_EQ(errors.size(), 24);
    const double median = (errors[11] + errors[12]) / 2;
    std::printf("records %s: median %.2f mm, worst %.2f mm\n", records.c_str(), 1e3 * median, 1e3 * errors.back());
    EXPECT_LE(median, 0.003);
    EXPECT_LE(errors.back(), 0.006);
  }
}

TEST_P(AcousticReference, AnalyzeJoinsTheInstrumentsHits) {
  const std::vector<CsvRow> golden = table("steel-plate/golden_location.csv");
  for (const auto& [file, row] :
       {std::pair("sample.tradb", 1), std::pair("sample_plain.tradb", 1), std::pair("event_4ch.wav", 3)}) {
    const Finished run =
        millwatch({"analyze", "acoustic", path_of("steel-plate") / file, "--json", "--device", GetParam(), "--set",
                   "speed=5000", "--set", "sensors=" + path_of("steel-plate/sensors.csv").string()});
    const std::vector<v1::Burst> bursts = bursts_in(parse_events(run.out));
    ASSERT_EQ(bursts.size(), 1) << run.err;
    EXPECT_EQ(bursts[0].name(), file);
    EXPECT_EQ(bursts[0].first_channel(), 3);
    EXPECT_NEAR(bursts[0].x(), golden[row]("x_m"), kTolerance);
    EXPECT_NEAR(bursts[0].y(), golden[row]("y_m"), kTolerance);
  }
}

ON_EACH_DEVICE(AcousticReference);

}  // namespace
}  // namespace millwatch::test
