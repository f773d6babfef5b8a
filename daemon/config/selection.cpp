#include "daemon/config/selection.hpp"

#include "daemon/config/daemon_settings.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch {

void check_selection(const Settings& settings) {
  using namespace sensors::selection;
  if (!settings.has(kHealthy) && !settings.has(kBaselineFile)) {
    throw settings.error(kEvery, "a search for tags needs a healthy file; set select.healthy or baseline_file");
  }
  if (settings.list(kFaulty).empty()) {
    throw settings.error(kEvery, "a search for tags needs files with faults; list them in select.faulty");
  }
  if (settings.has(kLabel) == settings.has(kOnset)) {
    throw settings.error(settings.has(kLabel) ? kOnset : kEvery,
                         "say which rows are faulty in one of two ways: by a column that is 0 in healthy rows "
                         "(--label or select.label), or by each file's first faulty row (--onset or select.onset)");
  }
}

}  // namespace millwatch
