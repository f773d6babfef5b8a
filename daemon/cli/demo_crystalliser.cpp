#include <fmt/core.h>

#include "daemon/cli/demo.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/demo/crystalliser.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr Duration kInterval = std::chrono::minutes{1};
constexpr TimePoint kStart = std::chrono::sys_days{std::chrono::year{2025} / 3 / 1};
constexpr double kPixelMicrons = 2;
/// The lines that the batch is shown in.
constexpr int kSteps = 30;

demo::CrystalliserOptions batch_of(const DemoOptions& options) {
  return {.seed = options.seed,
          .last_d50 = 45,
          .grows_from = options.frames / kSteps * 15,
          .grows_until = options.frames,
          .stuck_from = options.frames / kSteps * 25};
}

}  // namespace

StreamConfig crystalliser_stream(const DemoOptions& options) {
  const int step = options.frames / kSteps;
  StreamConfig stream("crystalliser", find_kind("images", "demo"));
  for (const std::string& setting :
       {fmt::format("pixel_size={}um", kPixelMicrons), "interval=" + format_duration(kInterval),
        "hop=" + format_duration(step * kInterval), "window=" + format_duration(step * kInterval),
        "baseline=" + format_duration(12 * step * kInterval), std::string("limits={d50: above 80}")}) {
    stream.assign(setting);
  }
  return stream;
}

void play_crystalliser(const DemoOptions& options, Stage& stage) {
  const int step = options.frames / kSteps;
  const demo::CrystalliserOptions batch = batch_of(options);
  demo::Crystalliser crystalliser(batch);
  stage.print_line("A simulated probe in a crystalliser sends a frame a minute.");
  stage.print_line(fmt::format(
      "Each line is the median size of the crystals in {} frames. The specification ends at 80 um.\n", step));

  // Hops end at multiples of their length, and each line is to be one.
  TimePoint time = floor_to(kStart, step * kInterval);
  const auto send_next = [&] {
    const files::Picture picture = crystalliser.next();
    v1::Header header = picture.header();
    header.mutable_images()->add_times_ns(to_ns(std::exchange(time, time + kInterval)));
    stage.send(header, picture.pixels);
  };
  for (int frame = 1; frame <= step * kSteps; ++frame) {
    if (!stage.wait(std::chrono::round<Duration>(kInterval / options.speed))) return;
    send_next();
    if (frame % step != 0) continue;
    std::vector<std::string> news;
    for (const v1::Event& event : stage.news()) {
      if (const v1::Trend& trend = event.trend(); trend.name() == "d50") {
        stage.print_line(fmt::format("  frame {:>4}  D50 {:5.1f} um (truly {:4.1f}) of {:>4} crystals  {}", frame,
                                     trend.value(), kPixelMicrons * crystalliser.d50_at(frame - step / 2.0),
                                     trend.rows(), std::string(std::lround(trend.value() / 2), '#')));
      }
      if (event.has_baseline()) news.push_back("The baseline is learned. " + event.baseline().verdict());
      if (event.has_alarm())
        news.push_back(fmt::format("{}: {}", v1::Alarm::Kind_Name(event.alarm().kind()), event.alarm().message()));
    }
    if (frame == batch.grows_from) news.emplace_back("Now, unknown to millwatch, the crystals start to grow.");
    if (frame == batch.stuck_from) news.emplace_back("Now one sticks to the probe's window.");
    if (!news.empty()) stage.print_line();
    for (const std::string& line : news) stage.print_wrapped("  " + line);
    if (!news.empty()) stage.print_line();
  }
  stage.print_line("\nTry your own frames next: millwatch analyze images FOLDER --outlines outlines");
  stage.end_story();
  while (stage.wait(std::chrono::seconds{1})) send_next();
}

void export_crystalliser(const DemoOptions& options) {
  const demo::CrystalliserOptions batch = batch_of(options);
  demo::Crystalliser crystalliser(batch);
  const std::filesystem::path folder = options.write_to;
  create_directories(folder);
  for (int frame = 1; frame <= options.frames; ++frame)
    files::write_png(crystalliser.next(), folder / fmt::format("frame-{:04}.png", frame));
  print_line(fmt::format(
      "Wrote {} to {}. The crystals are {} pixels across and grow to {} after frame {}, and one sticks after frame {}.",
      count_of(options.frames, "frame"), options.write_to, batch.first_d50, batch.last_d50, batch.grows_from,
      batch.stuck_from));
}

}  // namespace millwatch::cli
