#include <spdlog/spdlog.h>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/file_settings.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/selection.hpp"
#include "daemon/feeds/sensor_files.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/publish/selection_text.hpp"
#include "daemon/runtime/devices.hpp"
#include "daemon/selection/evidence.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch::cli {
namespace {

using namespace sensors::selection;

const std::string kUsage = "usage: millwatch select HEALTHY FAULTY...";

void apply(const SelectOptions& options, StreamConfig& stream) {
  if (stream.kind->name != "sensors") throw InputError(stream.name + " is no stream of sensors");
  Settings& settings = stream.settings;
  for (const std::string& assignment : options.assignments) stream.assign(assignment);
  for (const auto& [key, value] : options.flags) {
    const std::string flag = "--" + key.substr(key.find('.') + 1);
    if (!value.empty()) settings.set(settings.find(key, flag), {value}, flag);
  }
  if (options.files.size() > 1) {
    settings.set(kHealthy, {options.files[0]}, kUsage);
    settings.set(kFaulty, {options.files.begin() + 1, options.files.end()}, kUsage);
  } else if (!options.files.empty() || !settings.has(kFaulty)) {
    throw InputError(kUsage + ": name a healthy file, and then at least one with a fault");
  }
  check_selection(settings);
  if (options.config.empty()) {
    const SensorFiles healthy({healthy_file(settings)}, settings);
    check_tag_names(healthy.survey(), settings);
    fit_settings_to(healthy.survey(), settings);
  }
  stream.check();
}

}  // namespace

void select(const SelectOptions& options) {
  StreamConfig stream("sensors", find_kind("sensors", kUsage));
  std::string device = "auto";
  if (!options.config.empty()) {
    const Config config = load_config(options.config);
    stream = config.chosen_stream(options.stream);
    device = config.settings.text(kDevice);
  }
  apply(options, stream);
  const auto backend = choose_backend(options.device.empty() ? device : options.device);
  std::vector<std::string> notes;
  const Evidence evidence = read_evidence(stream.settings, notes);
  for (const std::string& note : notes) options.json ? spdlog::info("{}", note) : print_wrapped(note);

  std::optional<ProgressBar> bar(std::in_place);
  int tenths = 0;
  const v1::Selection selection = *select_tags(evidence, stream.settings, *backend->open(), [&](double share) {
    bar->show(share);
    if (!bar->visible() && 10 * share >= tenths + 1) spdlog::info("{}% of the search is done", 10 * ++tenths);
    return true;
  });
  bar.reset();

  if (options.json) return print_line(to_json(selection));
  print_line();
  for (const std::string& line : describe_front(selection)) print_line(line);
  print_line();
  print_wrapped(
      "Error is false alarms plus missed faulty rows. Held out is what to expect on faults that are not among these.");
  for (const std::string& note : selection.notes()) print_wrapped(note);
  if (!selection.has_proposed()) return print_wrapped("Nothing is proposed, as " + selection.trouble() + ".");
  print_wrapped("For the subset with the star, put this in the stream's settings:");
  print_line();
  print_line(tags_line(selection.proposed()));
}

}  // namespace millwatch::cli
