#include <google/protobuf/stubs/logging.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "daemon/cli/operator_flags.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/config.hpp"
#include "daemon/demo/plant.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongInput = 2;

void add_device(CLI::App& command, std::string& device) {
  command.add_option("--device", device, "Where the kernels run")
      ->transform(CLI::IsMember({"auto", "cpu", "gpu"}, CLI::ignore_case));
}

void add_burst_files(CLI::App& command, BurstFiles& files) {
  command.add_option("--hits", files.hits, "Write the acoustic hits to this CSV file")->type_name("FILE");
  command.add_option("--bursts", files.bursts, "The same for the acoustic events")->type_name("FILE");
  command.add_option("--clusters", files.clusters, "The same for their clusters")->type_name("FILE");
}

void add_run_and_check(CLI::App& app) {
  static std::string config;
  static std::string device;
  static std::vector<std::string> discard;
  static bool all = false;
  CLI::App& run_command = *app.add_subcommand("run", "Run the daemon until SIGTERM or SIGINT");
  run_command.add_option("CONFIG", config, "The settings file")->required();
  add_device(run_command, device);
  run_command.add_option("--discard", discard, "Let changed settings discard this stream's model")
      ->type_name("STREAM")
      ->allow_extra_args(false);
  run_command.callback([] { run(config, device, discard); });

  CLI::App& check_command = *app.add_subcommand("check", "Check a settings file and its baseline files");
  check_command.add_option("CONFIG", config, "The settings file")->required();
  check_command.add_flag("--all", all, "List every tag");
  check_command.callback([] { check(config, all); });

  app.add_subcommand("settings", "List every setting")->callback([] { print_line(settings_reference()); });
}

void add_analyze(CLI::App& app) {
  static AnalyzeOptions options;
  CLI::App& command = *app.add_subcommand(
      "analyze", "Find alarms in exported history, particles in images, cracks in recordings, or waste on meters");
  command
      .add_option(
          "KIND_AND_FILES", options.arguments,
          "sensors, images, acoustic or meters, and FILE...; with --config just FILE...; a FILE may be a folder")
      ->required();
  command.add_option("--baseline", options.baseline, "Learn from this healthy file, and judge FILE from its first row");
  add_assignments(command, options.assignments, "A setting of the stream; see `millwatch settings`");
  auto* config = command.add_option("--config", options.config, "Use the settings of a live stream in this file");
  command.add_option("--stream", options.stream, "That stream's name, if there are several")->needs(config);
  add_device(command, options.device);
  command.add_option("--outlines", options.outlines, "Write each image to this folder, with its particles outlined")
      ->type_name("FOLDER");
  command.add_option("--particles", options.particles, "Write each particle's sizes to this CSV file")
      ->type_name("FILE");
  add_burst_files(command, options.bursts);
  command
      .add_option("--export", options.meters.folder,
                  "Write the meters' ranking, alarms and analytics to this folder, as CSV")
      ->type_name("FOLDER");
  add_hours(command, options.meters);
  command.add_option("--days", options.meters.days, "The same for each day's use and what was expected")
      ->type_name("FILE")
      ->check(refuse_a_count);
  command.add_option("--report", options.report, "Write the console's views of the result to one file")
      ->type_name("FILE.html");
  command.add_flag("--json", options.json, "Print every event as a line of JSON");
  command.add_flag("--all", options.all, "List every tag, frame, event, meter and alarm, however long that gets");
  command.callback([] { analyze(options); });
}

void add_select(CLI::App& app) {
  static SelectOptions options;
  CLI::App& command = *app.add_subcommand("select", "Find the few tags that show known faults best");
  command.add_option("FILE", options.files, "A healthy file, and then files with a fault each; any may be a folder");
  using namespace sensors::selection;
  for (const auto& [setting, takes] : {std::pair(&kLabel, "COLUMN"),
                                       {&kOnset, "ROW"},
                                       {&kNormal, "FILE"},
                                       {&kPopulation, "N"},
                                       {&kGenerations, "N"},
                                       {&kSeed, "N"}}) {
    const std::string key(setting->key);
    command.add_option("--" + key.substr(key.find('.') + 1), options.flags[key], std::string(setting->help))
        ->type_name(takes)
        ->default_str(std::string(setting->fallback));
  }
  add_assignments(command, options.assignments, "A setting of the stream; see `millwatch settings`");
  auto* config = command.add_option("--config", options.config, "Use the settings of a live stream in this file");
  command.add_option("--stream", options.stream, "That stream's name, if there are several")->needs(config);
  add_device(command, options.device);
  command.add_flag("--json", options.json, "Print the result as a line of JSON");
  command.callback([] { select(options); });
}

void add_send(CLI::App& app) {
  static SendOptions options{.remote = {std::string(kListenIngest.fallback)}};
  CLI::App& command = *app.add_subcommand("send", "Feed files to a running daemon");
  command.add_option("STREAM", options.stream, "The stream's name")->required();
  command.add_option("FILE", options.files, "Exports, images or recordings, or folders of them")->required();
  command.add_option("--to", options.remote.endpoint, "The daemon's ingest endpoint")->capture_default_str();
  add_keys(command, options.remote);
  command.add_option("--patience", options.patience, "Give up after this long without an answer, such as 5m");
  command.add_option("--speed", options.speed, "Times real time; without it, as fast as the daemon takes it")
      ->check(CLI::Range(0.001, 1e12));
  add_assignments(command, options.assignments, "How to read the files, where it differs from the stream's settings");
  command.callback([] { send(options); });
}

void add_watch(CLI::App& app) {
  static WatchOptions options;
  CLI::App& command = *app.add_subcommand("watch", "Follow a running daemon's events");
  add_control(command, options.remote);
  command.add_option("--since", options.since,
                     "0 for every stored event first, or TOPIC=NUMBER,... to go on from there");
  command.add_flag("--json", options.json, "Print every event as a line of JSON");
  command.add_flag("--trends", options.trends, "Print trends, frames, bursts and the like too, as --json does");
  command.add_flag("--shadow", options.shadow, "Print the alarms of streams in shadow mode too");
  command.add_flag("--once", options.once, "Print what there is now, and stop");
  add_burst_files(command, options.bursts);
  command.callback([] { watch(options); });
}

void add_keygen(CLI::App& app) {
  static std::string name;
  CLI::App& command = *app.add_subcommand("keygen", "Make a pair of keys for a daemon or a client");
  command.add_option("NAME", name, "Writes NAME.key and NAME.pub")->required();
  command.callback([] {
    write_new_keys(name);
    print_line(fmt::format("Wrote {0}.key, which stays secret, and {0}.pub, which the other side needs.", name));
  });
}

void add_demo(CLI::App& app) {
  static DemoOptions options;
  std::vector<std::string> faults;
  faults.reserve(demo::kFaults.size());
  for (const demo::FaultInfo& fault : demo::kFaults) faults.emplace_back(fault.name);
  CLI::App& command = *app.add_subcommand("demo", "Watch a simulated plant, sped up, through real sockets");
  command.option_defaults()->always_capture_default();
  command.add_option("--only", options.only, "Show one part of it")
      ->check(CLI::IsMember({"separator", "crystalliser", "vessel", "campus"}));
  command.add_option("--fault", options.fault, "What goes wrong after 18 days")->check(CLI::IsMember(faults));
  command.add_option("--seed", options.seed, "Another number gives another plant");
  command.add_option("--tags", options.tags, "The size of the separator")->check(CLI::Range(2, 2048));
  command.add_option("--days", options.days, "How long the separator runs")->check(CLI::Range(1, 36500));
  command.add_flag("--rough", options.rough, "Add counters, relays, a sentinel, shutdowns and seasons");
  command.add_option("--frames", options.frames, "How long the crystalliser runs, at a frame a minute")
      ->check(CLI::Range(300, 1000000));
  command.add_option("--speed", options.speed, "Times real time, after the baseline")->check(CLI::Range(1.0, 1e12));
  command.add_option("--port", options.port, "Of the console; 0 is any free one")->check(CLI::Range(0, 65535));
  command.add_option("--stay", options.stay,
                     "How long the plant runs on after its story. By default until Ctrl-C at a terminal, else 1m; and "
                     "0s with a higher --speed");
  command
      .add_option("--write", options.write_to,
                  "Only write the history to this CSV file, or the frames or the records to this folder")
      ->type_name("PATH");
  add_device(command, options.device);
  command.callback([&command] {
    for (const std::string flag : {"--fault", "--tags", "--days", "--rough", "--frames"}) {
      const std::string part = flag == "--frames" ? "crystalliser" : "separator";
      if (command.count(flag) > 0 && !options.only.empty() && options.only != part)
        throw InputError(fmt::format("{} is for the {}, so leave it out with --only {}", flag, part, options.only));
    }
    run_demo(options);
  });
}

int dispatch(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("millwatch"));
  spdlog::set_pattern("%^%l%$: %v");
  // Protobuf would log each bad message that it is given, without any limit.
  google::protobuf::SetLogHandler(nullptr);

  CLI::App app("millwatch learns what a healthy plant looks like, and says what changed, when, and in which tags.",
               "millwatch");
  app.set_version_flag("--version", "millwatch " MILLWATCH_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(usage_error);
  add_demo(app);
  add_analyze(app);
  add_select(app);
  add_run_and_check(app);
  add_send(app);
  add_watch(app);
  OperatorFlags operator_flags(app);
  add_keygen(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongInput;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return kWrongInput;
}

}  // namespace
}  // namespace millwatch::cli

int main(int argc, char** argv) {
  using namespace millwatch;
  try {
    return cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "millwatch: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? cli::kWrongInput : cli::kFailed;
  }
}
