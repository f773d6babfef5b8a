#include <fmt/core.h>

#include <map>
#include <mutex>
#include <numeric>
#include <random>

#include "daemon/demo/campus.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/meters.hpp"

namespace millwatch::test {
namespace {

using namespace meters;

/// Results are checked for so many rows, spread over the fleet.
constexpr int kChecked = 48;

/// Simulated buildings, whose cosines crowd near 0.98.
const Loads& loads_of(int count, bool gaps) {
  static std::map<std::pair<int, bool>, Loads> made;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Loads& loads = made[{count, gaps}];
  if (!loads.empty()) return loads;
  const demo::Campus campus({.buildings = count, .faults = false});
  std::mt19937 random(1);
  std::vector<float> values;
  constexpr int kAtOnce = 64;
  for (int first = 0; first < count; first += kAtOnce) {
    const int columns = static_cast<int>(campus.message(0, kWindowHours, values, first, kAtOnce).dense().columns());
    for (int column = 1; column < columns; ++column) {
      std::vector<float>& row = loads.emplace_back(kWindowHours);
      for (int hour = 0; hour < kWindowHours; ++hour)
        row[hour] = gaps && random() % 100 == 0 ? NAN : values[hour * columns + column];
    }
  }
  return loads;
}

struct Site {
  Site() {
    for (int hour = 0; hour < kWindowHours; ++hour) {
      hours_of_day.push_back(hour % 24);
      // Stretched over all 40 bins, which is the most work.
      outdoor.push_back(1.6 * demo::Campus::temperature(hour, 1) - 7);
    }
  }

  std::vector<int> hours_of_day;
  std::vector<double> outdoor;
};

/// Times `work`, whose results end up on the host, and gives them to `check` with some of the rows.
template <class Work, class Check>
void time_it(Run& run, const Loads& loads, Work work, Check check) {
  auto results = work();  // loads the kernels and takes the memory
  run.repeat([&] { results = work(); });
  for (std::size_t i = 0; i < kChecked; ++i) {
    if (!check(results, static_cast<int>(i * loads.size() / kChecked)))
      return run.state.SkipWithError("the results are wrong");
  }
}

Rows all_of(const Loads& loads) { return {0, static_cast<int>(loads.size())}; }

void time_histogram(Run& run, Window& window, const Loads& loads) {
  time_it(
      run, loads, [&] { return window.histograms(all_of(loads)); },
      [&](auto found, int row) { return std::ranges::equal(found[row].counts, plain_histogram(loads[row])); });
}

/// The residuals of a least-squares fit are square to its columns.
template <bool kWeather>
void time_parx(Run& run, Window& window, const Loads& loads) {
  const Site site;
  const auto work = [&] {
    return window.parx(all_of(loads),
                       ParxPlan(0, site.hours_of_day, kWeather ? site.outdoor : std::span<const double>()));
  };
  time_it(run, loads, work, [&](auto fits, int row) {
    const float* a = fits[row * kDayHours + row % 24].coefficients;
    double along = 0;
    double size = 0;
    for (int t = row % 24 + (row % 24 < kLags ? 24 : 0); t < kWindowHours; t += 24) {
      const float* y = &loads[row][t];
      const double residual =
          y[0] - (a[0] * y[-1] + a[1] * y[-2] + a[2] * y[-3] + a[3] + a[4] * std::max(0.0, 15 - site.outdoor[t]) +
                  a[5] * std::max(0.0, site.outdoor[t] - 20));
      along += std::isnan(residual) ? 0 : residual * y[-2];
      size += std::isnan(residual) ? 0 : y[-2] * y[-2];
    }
    return std::abs(along) < 1e-5 * size;
  });
}

void time_thermal(Run& run, Window& window, const Loads& loads) {
  const Site site;
  const auto work = [&] { return window.thermal(all_of(loads), ThermalPlan(site.outdoor)); };
  time_it(run, loads, work, [&](auto found, int row) {
    const int bin = 5 + row % 30;
    std::vector<double> readings;
    for (int t = 0; t < kWindowHours; ++t) {
      if (std::floor((site.outdoor[t] + 10) / 1.125) == bin && !std::isnan(loads[row][t]))
        readings.push_back(loads[row][t]);
    }
    return std::abs(found[row].percentiles[1][bin] / plain_percentile(readings, 0.9) - 1) < 1e-6 &&
           found[row].lines[1].sse > 0;
  });
}

void time_top10(Run& run, Window& window, const Loads& loads) {
  const auto work = [&] { return window.peers(kWindowHours / 2); };
  time_it(run, loads, work, [&](auto found, int row) {
    std::vector<double> cosines;
    for (const auto& other : loads) cosines.push_back(plain_cosine(loads[row], other, kWindowHours / 2));
    const double tenth = found[row].peers[kPeers - 1].cosine;
    run.state.counters["tenth_cosine"] += tenth / kChecked;
    run.state.counters["within_1e-3"] +=
        static_cast<double>(std::ranges::count_if(cosines, [&](double c) { return std::abs(c - tenth) < 1e-3; })) /
        kChecked;
    return peer_fault(found[row], cosines, row).empty();
  });
}

void time_new_hour(Run& run, Window& window, const Loads& loads) {
  std::vector<int> rows(loads.size());
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<float> values(loads.size(), 1e6);
  const auto work = [&] {
    window.write(rows, 5, values);
    return window.histograms({rows.back(), 1});  // waits for it
  };
  time_it(run, loads, work, [&](auto found, int) { return found[0].max == 1e6; });
}

void define(const std::string& name, void (*time)(Run&, Window&, const Loads&), bool with_gaps = true) {
  for (const bool gaps : {false, true}) {
    if (gaps && !with_gaps) continue;
    define_workload("meters/" + name + (gaps ? "_gaps" : ""), 30, 10, [=](Run& run) {
      const Loads& loads = loads_of(run.on_gpu ? 28165 : 1000, gaps);
      time(run, *window_of(run.kernels, loads), loads);
    });
  }
}

void define_all() {
  define("histogram", time_histogram);
  define("parx", time_parx<false>);
  define("parx_temp", time_parx<true>);
  define("thermal", time_thermal);
  define("top10", time_top10);
  define("new_hour", time_new_hour, false);
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::test
