#include "daemon/config/cluster.hpp"

#include <fmt/core.h>

#include "daemon/store/disk.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {

std::vector<Server> nats_servers(const Settings& settings) {
  std::vector<Server> servers;
  for (const std::string& url : settings.list(kNats))
    servers.push_back(server_at(settings, kNats, url, {"nats", 4222}, {"tls", 4222}));
  return servers;
}

void resolve_cluster(Config& config) {
  const Settings& settings = config.settings;
  for (const Setting* setting : cluster_schema()) expect_together(settings, *setting, kNats);
  if (!settings.has(kNats)) return;
  expect_together(settings, kNatsPassword, kNatsUser);
  const std::vector<Server> servers = nats_servers(settings);
  const auto secured = static_cast<std::size_t>(std::ranges::count_if(servers, &Server::tls));
  if (servers.empty() || (secured != servers.size() && (secured > 0 || settings.has(kNatsAuthority))))
    throw settings.error(kNats, "cluster.nats needs one server or more; for TLS, begin each with tls://");
  const std::string name = settings.text(kClusterName);
  if (name.empty() || name.size() > 32 ||
      !std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; }))
    throw settings.error(kClusterName, "cluster.name takes up to 32 ASCII letters, digits and '-'");

  const std::int64_t workers = settings.integer(kWorkers);
  const auto expect_worker = [&](const Settings& of, const Setting& index) {
    if (of.has(index) && of.integer(index) >= workers)
      throw of.error(index, fmt::format("{} is {}, but cluster.workers is {}; count them from 0", index.key,
                                        of.integer(index), workers));
  };
  expect_worker(settings, kWorkerIndex);
  for (StreamConfig& stream : config.streams) {
    expect_worker(stream.settings, kOwner);
    if (stream.takes_readings()) continue;
    if (stream.settings.has(kJournal) && stream.settings.flag(kJournal))
      throw stream.settings.error(kJournal, "a cluster keeps no journal of images and waveforms; remove this line");
    stream.settings.set(kJournal, {"false"}, config.file.string());
  }
}

int worker_index(const Settings& settings) {
  if (settings.has(kWorkerIndex)) return static_cast<int>(settings.integer(kWorkerIndex));
  if (settings.integer(kWorkers) == 1) return 0;
  std::string host = host_name();
  host = host.substr(0, host.find('.'));
  const std::optional<double> number = parse_number(host.substr(host.find_last_not_of("0123456789") + 1));
  if (number && *number < settings.number(kWorkers)) return static_cast<int>(*number);
  throw settings.error(kWorkers,
                       fmt::format("the host's name, {}, does not end in a number from 0 to {}; set cluster.worker",
                                   printable(host), settings.integer(kWorkers) - 1));
}

int owner_of(const StreamConfig& stream, const Settings& settings) {
  if (stream.settings.has(kOwner)) return static_cast<int>(stream.settings.integer(kOwner));
  return static_cast<int>(store::checksum(stream.name) % settings.integer(kWorkers));
}

std::vector<StreamConfig> own_streams(const Config& config) {
  if (!config.settings.has(kNats)) return config.streams;
  std::vector<StreamConfig> own;
  std::ranges::copy_if(config.streams, std::back_inserter(own),
                       [&, index = worker_index(config.settings)](const StreamConfig& stream) {
                         return owner_of(stream, config.settings) == index;
                       });
  return own;
}

}  // namespace millwatch
