#include "daemon/cli/demo.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <list>

#include "daemon/cli/terminal.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/devices.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::chrono::milliseconds kPoll{20};

struct Part {
  std::string_view name;
  StreamConfig (*stream)(const DemoOptions&);
  void (*play)(const DemoOptions&, Stage&);
  void (*write)(const DemoOptions&);
  bool writes_folder = false;
};

/// On free ports, out of a real daemon's way.
Config config_of(const std::vector<Part>& parts, const DemoOptions& options) {
  Config config;
  for (const Setting* socket : {&kListenIngest, &kListenEvents, &kListenControl}) {
    config.settings.set(*socket, {"tcp://127.0.0.1:*"}, "demo");
  }
  config.settings.set(kListenHttp, {fmt::format("127.0.0.1:{}", options.port)}, "demo");
  for (const Part& part : parts) {
    // Silence is judged by a clock that is not sped up.
    config.streams.emplace_back(part.stream(options)).assign("silent_after=0s");
  }
  return config;
}

/// None for until it is stopped.
std::optional<Duration> stay_of(const DemoOptions& options) {
  if (options.stay.empty()) {
    if (options.speed > DemoOptions().speed) return Duration{};
    return isatty(STDOUT_FILENO) != 0 ? std::nullopt : std::optional<Duration>(std::chrono::minutes{1});
  }
  if (const auto stay = parse_duration(options.stay)) return stay;
  throw InputError(fmt::format("--stay is '{}'; use a duration, such as 0s or 10m", printable(options.stay)));
}

/// All parts play at once, and their stories are printed one after the other.
class Cast {
 public:
  Cast(const Daemon& daemon, const std::vector<Part>& parts, const DemoOptions& options) {
    for (const Part& part : parts) stages_.emplace_back(daemon, std::string(part.name), over_.get_token());
    for (auto stage = stages_.begin(); const Part& part : parts)
      players_.push_back(std::async(std::launch::async, part.play, std::cref(options), std::ref(*stage++)));
  }
  ~Cast() { over_.request_stop(); }

  /// False if it was stopped.
  bool tell(const StopSignal& stop) {
    for (Stage& stage : stages_) {
      print_line();
      for (bool told = false; !told;) {
        if (!wait(stop)) return false;
        told = stage.told;
        for (const auto& [text, wrapped] : stage.lines.take()) wrapped ? print_wrapped(text) : print_line(text);
      }
    }
    return true;
  }

  /// A moment. Throws what has ended a part.
  bool wait(const StopSignal& stop) {
    for (std::future<void>& player : players_) {
      if (player.valid() && player.wait_for(Duration{}) == std::future_status::ready) player.get();
    }
    return !stop.requested(kPoll);
  }

 private:
  std::stop_source over_;
  std::list<Stage> stages_;
  std::vector<std::future<void>> players_;
};

}  // namespace

Stage::Stage(const Daemon& daemon, std::string stream, std::stop_token stop)
    : stream_(std::move(stream)),
      control_endpoint_(daemon.control_endpoint()),
      stop_(std::move(stop)),
      sender_(daemon.ingest_endpoint(), stream_),
      console_(control(), Cursor{}) {}

bool Stage::wait(Duration time) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop_, time, [] { return false; });
  return !stop_.stop_requested();
}

std::vector<v1::Event> Stage::news() {
  sender_.finish();
  std::vector<v1::Event> own;
  console_.catch_up([&](const std::vector<v1::Event>& events) {
    std::ranges::copy_if(events, std::back_inserter(own), [&](const v1::Event& e) { return e.stream() == stream_; });
  });
  return own;
}

void run_demo(const DemoOptions& options) {
  std::vector<Part> parts{{"separator", separator_stream, play_separator, export_separator},
                          {"crystalliser", crystalliser_stream, play_crystalliser, export_crystalliser, true},
                          {"vessel", vessel_stream, play_vessel, export_vessel, true},
                          {"campus", campus_stream, play_campus, export_campus}};
  if (!options.only.empty()) std::erase_if(parts, [&](const Part& part) { return part.name != options.only; });
  if (const std::filesystem::path target = options.write_to; !target.empty()) {
    if ((is_regular_file(target) || is_directory(target)) && !is_empty(target))
      throw InputError(fmt::format("{} is there already, and is not empty; give another name", options.write_to));
    const bool wants_folder = parts[0].writes_folder;
    if (exists(target) && is_directory(target) != wants_folder)
      throw InputError(
          fmt::format("{} is no {}; give another name", options.write_to, wants_folder ? "folder" : "file"));
    return parts[0].write(options);
  }
  const std::optional<Duration> stay = stay_of(options);
  const StopSignal stop;
  const auto backend = choose_backend(options.device);
  spdlog::set_level(spdlog::level::warn);
  const Daemon daemon(config_of(parts, options), *backend);
  const std::string address = fmt::format("http://{}/", daemon.http_address());
  print_line(fmt::format("The console is at {}", address));
  print_line(fmt::format("The daemon takes data at {}, and commands at {}.", daemon.ingest_endpoint(),
                         daemon.control_endpoint()));

  Cast cast(daemon, parts, options);
  if (!cast.tell(stop) || stay == Duration{}) return;
  print_line(fmt::format("\nThe plant runs on {}. Its console is at {}",
                         stay ? "for " + format_duration(*stay) : "until Ctrl-C", address));
  for (const Duration start = uptime(); (!stay || uptime() - start < *stay) && cast.wait(stop);) {
  }
}

}  // namespace millwatch::cli
