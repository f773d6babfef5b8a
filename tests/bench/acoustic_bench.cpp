#include <fmt/core.h>

#include <cstring>

#include "pipeline/acoustic/acoustic_config.hpp"
#include "pipeline/acoustic/linkage.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace acoustic;
using demo::Vessel;

constexpr int kEvents = 1024;
constexpr int kSamples = 8192;
constexpr int kPositions = 8500;
constexpr int kSpectra = 1200;

/// Half are bursts, and half rubbing.
const Sound& events() {
  static const Sound sound = [] {
    Vessel vessel({.crack_from = {}, .samples = kSamples});
    Sound all{Vessel::kChannels, kSamples};
    for (int i = 0; i < kEvents; ++i) vessel.record(vessel.next(), all.samples);
    return all;
  }();
  return sound;
}

std::vector<Point> positions(double width) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> place(0, width);
  std::vector<Point> points(kPositions);
  std::ranges::generate(points, [&] { return Point{place(random), place(random)}; });
  return points;
}

void time_events(Run& run, Picker picker, bool from_host) {
  const auto memory = run.kernels.host_memory(events().frame().size());
  std::ranges::copy(events().frame(), memory.get());
  Traces traces = events().traces();
  traces.samples = memory.get();
  const Recipe recipe{.conditioning = {256}, .picker = picker};
  const auto examiner = run.kernels.examiner();
  examiner->load(traces);
  std::vector<Reading> found = examiner->examine(recipe);  // loads the kernels and takes the memory
  run.repeat([&] {
    if (from_host) examiner->load(traces);
    found = examiner->examine(recipe);
  });
  const auto twin = cpu_examiner();
  twin->load(traces);
  const auto same = [](const Reading& a, const Reading& b) {
    return a.pick == b.pick && std::abs(a.ratio / b.ratio - 1) < 1e-5;
  };
  if (!std::ranges::equal(found, twin->examine(recipe), same)) run.state.SkipWithError("the readings are wrong");
  run.state.SetItemsProcessed(run.state.iterations() * kEvents);
}

/// A tenth of a second of 128 channels at 2 MHz, from a socket's memory, with a burst in every fourth millisecond.
void time_hits(Run& run, bool high_pass) {
  constexpr int kChannels = 128;
  constexpr int kPart = 32768;
  constexpr int kParts = 6;
  const Sound sound = crackle(kChannels, kPart, 4);
  const Scan scan{sound.traces(), 0, true, high_pass ? HighPass::at(0.01) : HighPass{}, {800, 2000, 200'000}};
  const auto count = [&](Scanner& scanner) {
    std::vector<ChannelState> channels(kChannels, {.offset = 40, .threshold = 30});
    return scanner.scan(scan, channels).hits.size();
  };
  const auto scanner = run.kernels.scanner();
  std::size_t hits = count(*scanner);
  run.repeat([&] {
    for (int part = 0; part < kParts; ++part) hits = count(*scanner);
  });
  if (hits < kChannels || hits != count(*cpu_scanner())) run.state.SkipWithError("the hits are wrong");
  run.state.SetItemsProcessed(run.state.iterations() * kParts * kChannels * kPart);
}

void time_location(Run& run) {
  const Search search = AcousticConfig(vessel_config().settings).layout.search;
  Vessel vessel({});
  std::vector<Point> sources;
  std::vector<Arrival> arrivals;
  std::vector<int> starts{0};
  for (int event = 0; event < kEvents; ++event) {
    sources.push_back(vessel.anywhere());
    for (int i = 0; i < Vessel::kChannels; ++i)
      arrivals.push_back(
          {Vessel::sensor(i), 0, std::round(search.surface.distance(sources.back(), Vessel::sensor(i)) * 400) / 400});
    starts.push_back(static_cast<int>(arrivals.size()));
  }
  const auto locator = run.kernels.locator();
  std::vector<Fix> fixes = locator->locate(search, arrivals, starts);
  run.repeat([&] { fixes = locator->locate(search, arrivals, starts); });
  if (!std::ranges::equal(fixes, sources,
                          [&](const Fix& fix, Point p) { return search.surface.distance(fix.position, p) < 0.01; }))
    run.state.SkipWithError("the positions are wrong");
}

void time_similarity(Run& run) {
  constexpr int kBins = bins_of(kSamples);
  std::mt19937 random(1);
  std::vector<float> values(std::size_t{kSpectra} * kBins);
  std::ranges::generate(values, [&] { return std::generate_canonical<float, 24>(random); });
  std::vector<const float*> spectra(kSpectra);
  for (int i = 0; i < kSpectra; ++i) spectra[i] = &values[i * kBins];
  const auto comparer = run.kernels.comparer();
  comparer->load(spectra, kBins);
  std::span<float> matrix = comparer->dissimilarities(1);
  run.repeat([&] { matrix = comparer->dissimilarities(1); });
  for (std::size_t cell = 1; cell < matrix.size(); cell += 997) {
    double sum = 0;
    for (int k = 0; k < kBins; ++k) sum += std::abs(spectra[cell / kSpectra][k] - spectra[cell % kSpectra][k]);
    if (std::abs(matrix[cell] - sum) > 1e-5 * sum) return run.state.SkipWithError("the distances are wrong");
  }
}

void time_neighbours(Run& run) {
  const std::vector<Point> points = positions(1);
  const auto comparer = run.kernels.comparer();
  std::vector<int> counts = comparer->neighbours(points, {}, 0.01);
  run.repeat([&] { counts = comparer->neighbours(points, {}, 0.01); });
  if (counts != cpu_comparer()->neighbours(points, {}, 0.01)) run.state.SkipWithError("the counts are wrong");
}

/// The worst case: all are in one cluster, which is too wide to be known for one without the matrix.
void time_linkage(Run& run, int count) {
  std::vector<Point> points = positions(0.022);
  points.resize(count);
  const auto comparer = run.kernels.comparer();
  std::vector<int> labels = link_points(*comparer, points, {}, 0.02);
  run.repeat([&] { labels = link_points(*comparer, points, {}, 0.02); });
  if (std::ranges::max(labels) != 0) run.state.SkipWithError("the labels are wrong");
}

template <class Time, class... Arguments>
void define(const std::string& name, int gpu_iterations, int cpu_iterations, Time time, Arguments... arguments) {
  define_workload("acoustic/" + name, gpu_iterations, cpu_iterations, [=](Run& run) { time(run, arguments...); });
}

void define_all() {
  define("events", 200, 3, time_events, Picker::kThreshold, false);
  define("events_from_host", 200, 3, time_events, Picker::kThreshold, true);
  define("events_aic", 200, 3, time_events, Picker::kAic, false);
  define("hits", 20, 5, time_hits, false);
  define("hits_high_pass", 20, 5, time_hits, true);
  define("location", 100, 5, time_location);
  define("similarity", 200, 3, time_similarity);
  define("neighbours", 1000, 20, time_neighbours);
  define("linkage", 3, 3, time_linkage, kPositions);
  define("linkage_half", 3, 3, time_linkage, kPositions / 2);
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::test
