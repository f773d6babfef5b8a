#include "daemon/cli/demo.hpp"

#include <spdlog/spdlog.h>

#include "daemon/runtime/devices.hpp"

namespace millwatch::cli {
namespace {

struct Part {
  std::string_view name;
  bool (*play)(const DemoOptions&, const Stage&);
  void (*write)(const DemoOptions&);
};

Config config_of(StreamConfig stream) {
  Config config;
  for (const Setting* socket : {&kListenIngest, &kListenEvents, &kListenControl}) {
    config.settings.set(*socket, {"tcp://127.0.0.1:*"}, "demo");
  }
  config.settings.set(kListenHttp, {"127.0.0.1:0"}, "demo");
  // Silence is judged by a clock that is not sped up.
  stream.assign("silent_after=0s");
  config.streams.push_back(std::move(stream));
  return config;
}

}  // namespace

LiveStream::LiveStream(const StreamConfig& stream, const Backend& backend)
    : daemon(config_of(stream), backend),
      sender(daemon.ingest_endpoint(), stream.name),
      console(ControlClient(daemon.control_endpoint()), Cursor{}) {}

void run_demo(const DemoOptions& options) {
  std::vector<Part> parts{{"separator", play_separator, export_separator},
                          {"crystalliser", play_crystalliser, export_crystalliser},
                          {"vessel", play_vessel, export_vessel},
                          {"campus", play_campus, export_campus}};
  if (!options.only.empty()) std::erase_if(parts, [&](const Part& part) { return part.name != options.only; });
  if (!options.export_file.empty()) return parts[0].write(options);
  const StopSignal stop;
  const auto backend = choose_backend(options.device);
  spdlog::set_level(spdlog::level::warn);
  for (const Part& part : parts) {
    if (&part != parts.data()) print_line();
    if (!part.play(options, {stop, *backend})) return;
  }
}

}  // namespace millwatch::cli
