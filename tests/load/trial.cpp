#include "tests/load/trial.hpp"

#include <fmt/core.h>

#include <regex>
#include <sstream>

#include "daemon/feeds/sockets.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/algebra.hpp"

namespace millwatch::load {
namespace {

using namespace std::chrono_literals;

double sum_of(const std::map<std::string, double>& metrics, const std::string& start) {
  double sum = 0;
  for (const auto& [series, value] : metrics) sum += series.starts_with(start) ? value : 0;
  return sum;
}

std::string family_of(const std::string& stream) { return stream.substr(0, stream.find('-')); }

}  // namespace

Trial::Trial(test::LiveDaemon& daemon, const Options& options)
    : daemon_(daemon), stages_(options.stages), socket_(open_socket(context_, zmq::socket_type::sub)) {
  socket_.set(zmq::sockopt::rcvhwm, 0);
  socket_.set(zmq::sockopt::subscribe, "");
  connect(socket_, daemon.events_endpoint());
  wait_readable(socket_, 10s);  // for a heartbeat
  before_ = scrape();
  processor_before_ = processor_seconds();
  start_ = uptime();
  listener_ = std::jthread([this](const std::stop_token& stop) { listen(stop); });
}

void Trial::listen(const std::stop_token& stop) {
  while (wait_readable(socket_, 20ms) || !stop.stop_requested()) {
    std::vector<zmq::message_t> frames = receive(socket_);
    if (frames.size() == 2 && frames[0].to_string_view() != "heartbeat")
      heard_.emplace_back(uptime(), std::move(frames[1]));
  }
}

Trial::Metrics Trial::scrape() const {
  Metrics metrics;
  std::istringstream lines(daemon_.get("/metrics").second);
  constexpr std::string_view kPrefix = "millwatch_";
  for (std::string line; std::getline(lines, line);) {
    const std::size_t space = line.rfind(' ');
    if (line.starts_with(kPrefix))
      metrics[line.substr(kPrefix.size(), space - kPrefix.size())] = std::strtod(&line[space], nullptr);
  }
  return metrics;
}

double Trial::processor_seconds() const {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(daemon_.process().pid(), &clock) != 0 || clock_gettime(clock, &used) != 0)
    throw std::runtime_error("the daemon has ended:\n" + daemon_.process().err());
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

void Trial::report(std::span<Feed* const> feeds) {
  const double seconds = to_seconds(uptime() - start_);
  const double cores = (processor_seconds() - processor_before_) / seconds;
  const Metrics& now = after_ = scrape();
  listener_ = {};
  const auto rise = [&](const std::string& start) { return sum_of(now, start) - sum_of(before_, start); };
  const double card = sum_of(now, "gpu_memory_used_bytes");
  fmt::print(
      "  {:.1f} cores; memory {:.0f} MB, at most {:.0f} so far{}\n", cores, daemon_.process().megabytes("VmRSS"),
      daemon_.process().megabytes("VmHWM"),
      card > 0 ? fmt::format("; card {:.0f} MB, {:.0f} W", card / 1e6, rise("gpu_energy_joules_total") / seconds) : "");
  report_latency(feeds);

  std::map<std::string, double> stages;
  const std::regex stage(R"re(stage_seconds_total\{stream="(.*)",stage="(.*)"\})re");
  for (const auto& [series, value] : now) {
    if (std::smatch parts; stages_ && std::regex_match(series, parts, stage))
      stages[family_of(parts[1]) + " " + parts.str(2)] += (value - before_[series]) / seconds;
  }
  for (const auto& [name, share] : stages) {
    if (share >= 0.005) fmt::print("    {:<22}{:6.2f} s a second\n", name, share);
  }

  for (const Feed* feed : feeds) expect_all_used(*feed);
  if (rise("messages_dropped_total") + rise("messages_missed_total") + sum_of(now, "gpu_failed") > 0)
    throw std::runtime_error("messages were dropped, or the GPU has failed:\n" + daemon_.process().err());
}

void Trial::expect_all_used(const Feed& feed) const {
  const double used = after_.at(fmt::format("rows_processed_total{{stream=\"{}\"}}", feed.stream()));
  if (used != static_cast<double>(feed.rows()))
    throw std::runtime_error(fmt::format("{} has used {} of {} rows", feed.stream(), used, feed.rows()));
}

std::int64_t Trial::count(const std::function<bool(const v1::Event&)>& is_it) const {
  v1::Event event;
  return std::ranges::count_if(heard_, [&](const auto& each) { return parse(each.second, event) && is_it(event); });
}

void Trial::report_latency(std::span<Feed* const> feeds) const {
  std::map<std::string, const Feed*> by_stream;
  for (const Feed* feed : feeds) by_stream[feed->stream()] = feed;
  std::map<std::string, std::vector<double>> milliseconds;
  v1::Event event;
  for (const auto& [arrival, frame] : heard_) {
    if (!parse(frame, event) || !by_stream.contains(event.stream()) || event.has_baseline() || event.has_action())
      continue;
    const std::optional<Duration> decided = by_stream.at(event.stream())->decided_at(event);
    if (!decided) throw std::runtime_error("no message has decided " + event.ShortDebugString());
    if (*decided < start_) continue;
    const double taken = 1e3 * to_seconds(arrival - *decided);
    milliseconds[family_of(event.stream()) + (!event.has_alarm()                                ? " results"
                                              : event.alarm().transition() == v1::Alarm::RAISED ? " raised"
                                                                                                : " other alarms")]
        .push_back(taken);
    if (event.has_alarm()) milliseconds["all alarms"].push_back(taken);
  }
  for (auto& [name, times] : milliseconds) {
    fmt::print("  {:<20}{:8}; latency in ms: least {:.1f}, median {:.1f}, 99% {:.1f}, worst {:.1f}\n", name,
               times.size(), std::ranges::min(times), quantile(times), quantile(times, 0.99), std::ranges::max(times));
  }
}

}  // namespace millwatch::load
