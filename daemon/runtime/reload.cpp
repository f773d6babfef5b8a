#include "daemon/runtime/reload.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/config/cluster.hpp"

namespace millwatch {

void expect_model_kept(const StreamConfig& stream, const std::string& shape, std::span<const std::string> may_discard,
                       std::string_view command) {
  const std::string wanted = stream.kind->shape(stream.settings);
  if (shape == wanted || std::ranges::count(may_discard, stream.name) > 0) return;
  throw stream.settings.error(
      kKind, fmt::format("these settings would discard what {0} has learned, so that it would have to begin "
                         "anew. It has ({1}), and the file gives ({2}). Change them back, or allow it with "
                         "`millwatch {3} --discard {0}`",
                         stream.name, shape, wanted, command));
}

void expect_reloadable(const Config& running, const Config& next) {
  const auto refusal = [](const Settings& settings, const Setting& fixed) {
    return settings.error(fixed,
                          fmt::format("{} can change only with a restart; restart, or change it back", fixed.key));
  };
  Schema all = cluster_schema();
  all.insert(all.end(), {&kStateDir, &kDevice, &kListenIngest, &kListenEvents, &kListenControl, &kListenHttp,
                         &kMaxMessage, &kOwnKey, &kTlsCertificate, &kTlsKey});
  for (const Setting* fixed : all) {
    const bool same = fixed->type == Setting::kList ? running.settings.list(*fixed) == next.settings.list(*fixed)
                                                    : running.settings.text(*fixed) == next.settings.text(*fixed);
    if (!same) throw refusal(next.settings, *fixed);
  }
  if (!next.settings.has(kNats)) return;
  for (const StreamConfig& stream : next.streams) {
    const auto old = std::ranges::find(running.streams, stream.name, &StreamConfig::name);
    if (old != running.streams.end() && owner_of(*old, running.settings) != owner_of(stream, next.settings))
      throw refusal(stream.settings, kOwner);
  }
}

}  // namespace millwatch
