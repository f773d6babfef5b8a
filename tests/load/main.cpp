// The real daemon under load, from the senders' sockets to a console's. Its state is in $TMPDIR.
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "tests/load/ceilings.hpp"
#include "tests/load/load.hpp"

int main(int argc, char** argv) try {
  using namespace millwatch::load;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  spdlog::set_level(spdlog::level::err);  // senders remark on each long fit
  Options options;
  CLI::App app("Loads a millwatch daemon through loopback sockets, and reports what it sustains.");
  app.require_subcommand(1, 0);
  app.option_defaults()->always_capture_default();
  app.add_option("--device", options.device)->check(CLI::IsMember({"auto", "cpu", "gpu"}));
  app.add_option("--seconds", options.seconds, "Of each measurement")->check(CLI::Range(1.0, 3600.0));
  app.add_option("--scale", options.scale, "Multiplies the plant's streams, meters and acoustic events")
      ->check(CLI::Range(0.01, 10.0));
  app.add_flag("--stages", options.stages, "Also print the time in each stage");
  app.add_subcommand("wide", "One stream of 2048 tags, flat out")->callback([&] { run_wide(options); });
  app.add_subcommand("camera", "One camera, flat out")->callback([&] { run_camera(options); });
  app.add_subcommand("plant", "All four kinds at once, at their own pace")->callback([&] { run_plant(options); });
  app.add_subcommand("sink")->group("")->callback(serve_sink);
  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
