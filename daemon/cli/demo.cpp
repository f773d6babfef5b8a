#include "daemon/cli/demo.hpp"

#include <spdlog/spdlog.h>

#include "daemon/runtime/devices.hpp"

namespace millwatch::cli {
namespace {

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
  if (!options.export_file.empty())
    return options.only == "crystalliser" ? export_crystalliser(options) : export_separator(options);
  const StopSignal stop;
  const auto backend = choose_backend(options.device);
  spdlog::set_level(spdlog::level::warn);
  const Stage stage{stop, *backend};
  const bool finished = options.only == "crystalliser" || play_separator(options, stage);
  if (!finished || options.only == "separator") return;
  if (options.only.empty()) print_line();
  play_crystalliser(options, stage);
}

}  // namespace millwatch::cli
