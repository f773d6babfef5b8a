#include <fmt/core.h>

#include "daemon/cli/csv_file.hpp"
#include "daemon/cli/demo.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/demo/vessel.hpp"
#include "daemon/files/acoustic/audio_file.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

using demo::Vessel;

constexpr Duration kTest = std::chrono::hours{2};
constexpr Duration kStep = std::chrono::minutes{10};

/// The shell, unrolled, with a mark for each located event.
class Map {
 public:
  void add(const v1::Burst& burst) { ++counts_[cell_of({burst.x(), burst.y()})]; }

  void print(Stage& stage) const {
    for (int row = kRows - 1; row >= 0; --row) {
      std::string line;
      for (int column = 0; column < kColumns; ++column) {
        const auto found = counts_.find({column, row});
        line += found == counts_.end() ? ' ' : found->second < 10 ? '.' : '#';
      }
      for (int i = 0; i < Vessel::kChannels; ++i) {
        if (const auto [x, y] = cell_of(Vessel::sensor(i)); y == row && line[x] != '#')
          line[x] = static_cast<char>('1' + i);
      }
      stage.print_line(fmt::format("  |{}|", line));
    }
  }

 private:
  static constexpr int kColumns = 72;
  static constexpr int kRows = 16;

  static std::pair<int, int> cell_of(acoustic::Point point) {
    return {static_cast<int>(point.x / Vessel::kShell.circumference * kColumns),
            static_cast<int>(std::floor(point.y * 10))};
  }

  std::map<std::pair<int, int>, int> counts_;
};

std::string truth_of(const Vessel& vessel) {
  return fmt::format("x = {:.3f} m, y = {:.3f} m", vessel.crack().x, vessel.crack().y);
}

}  // namespace

StreamConfig vessel_stream(const DemoOptions& /*options*/) { return Vessel::stream(); }

void play_vessel(const DemoOptions& options, Stage& stage) {
  const demo::VesselOptions test{.seed = options.seed};
  Vessel vessel(test);
  stage.print_line("Eight sensors on a simulated pressure vessel send their bursts.");
  stage.print_line("Half are rubbing, and the others come from all over the shell.\n");

  Map map;
  Vessel::Source source = vessel.next();
  const auto send_until = [&](TimePoint end) {
    for (; source.time < end; source = vessel.next()) {
      std::vector<std::int16_t> samples;
      vessel.record(source, samples);
      stage.send(vessel.header({&source, 1}), std::as_bytes(std::span(samples)));
    }
  };
  for (Duration done = kStep; done <= kTest; done += kStep) {
    // At the other parts' pace, it would be over before it is seen.
    if (!stage.wait(std::chrono::round<Duration>(30 * kStep / options.speed))) return;
    send_until(Vessel::kStart + done);
    int events = 0;
    int located = 0;
    double largest = 0;
    std::vector<std::string> news;
    for (const v1::Event& event : stage.news()) {
      events += event.has_burst() ? 1 : 0;
      located += event.burst().located() ? 1 : 0;
      if (event.burst().located()) map.add(event.burst());
      if (event.trend().name() == "largest_cluster") largest = event.trend().value();
      if (event.has_alarm())
        news.push_back(fmt::format("{}: {}", v1::Alarm::Kind_Name(event.alarm().kind()), event.alarm().message()));
    }
    stage.print_line(fmt::format("  minute {:>3}  {:>3} events, {:>3} located, {:>3} from one place  {}",
                                 done / std::chrono::minutes{1}, events, located, largest,
                                 std::string(std::lround(largest / 4), '#')));
    if (done == test.crack_from)
      news.push_back(fmt::format("Now, unknown to millwatch, a crack starts to grow at {}.", truth_of(vessel)));
    if (!news.empty()) stage.print_line();
    for (const std::string& line : news) stage.print_wrapped("  " + line);
    if (!news.empty()) stage.print_line();
  }
  stage.print_line("\nThe shell, unrolled, with its sensors (1 to 8), events (.) and ten or more of them (#):");
  map.print(stage);
  stage.print_line(
      "\nTry your own recordings next: millwatch analyze acoustic FILE --set sensors=TABLE.csv --set speed=5000");
  stage.end_story();
  while (stage.wait(std::chrono::seconds{1})) send_until(source.time + std::chrono::seconds{10});
}

void export_vessel(const DemoOptions& options) {
  Vessel vessel({.seed = options.seed});
  const std::filesystem::path folder = options.write_to;
  create_directories(folder);
  CsvFile(folder / "sensors.csv", trim(Vessel::table())).close();
  int records = 0;
  for (Vessel::Source source = vessel.next(); source.time < Vessel::kStart + kTest; source = vessel.next()) {
    std::vector<std::int16_t> samples;
    vessel.record(source, samples);
    files::write_wav(folder / fmt::format("event-{:04}.wav", ++records), samples, Vessel::kChannels, Vessel::kRate);
  }
  print_line(
      fmt::format("Wrote {} and sensors.csv to {}. The vessel is a cylinder of radius {} m, waves go at {} m/s, and "
                  "the crack is at {}.",
                  count_of(records, "record"), options.write_to, Vessel::kRadius, Vessel::kSpeed, truth_of(vessel)));
}

}  // namespace millwatch::cli
