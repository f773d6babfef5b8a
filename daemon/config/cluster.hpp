#pragma once

#include "daemon/config/addresses.hpp"
#include "daemon/config/config.hpp"

namespace millwatch {

inline constexpr Setting kNats{.key = "cluster.nats",
                               .type = Setting::kList,
                               .takes = "a list of nats://HOST or, for TLS, tls://HOST, each with or without :PORT",
                               .help = "The NATS servers. With them, the daemon is one worker of a cluster."};
inline constexpr Setting kWorkers{.key = "cluster.workers",
                                  .type = Setting::kInteger,
                                  .fallback = "1",
                                  .least = "1",
                                  .most = "256",
                                  .help = "How many share the streams."};
inline constexpr Setting kWorkerIndex{.key = "cluster.worker",
                                      .type = Setting::kInteger,
                                      .derived = "the number that ends the host's name",
                                      .least = "0",
                                      .most = "255",
                                      .help = "Which of them this is."};
inline constexpr Setting kClusterName{
    .key = "cluster.name",
    .fallback = "millwatch",
    .help = "Begins its subjects and JetStream's streams, so that clusters can share servers."};
inline constexpr Setting kAdvertise{
    .key = "cluster.advertise",
    .derived = "`listen.ingest`, with the host's name for a wildcard",
    .help = "Where senders reach this worker's ingest socket. `{worker}` stands for its number."};
inline constexpr Setting kReplicas{.key = "cluster.replicas",
                                   .type = Setting::kInteger,
                                   .fallback = "3",
                                   .least = "1",
                                   .most = "5",
                                   .help = "The copies that JetStream keeps. It counts only at the first start."};
inline constexpr Setting kNatsUser{.key = "cluster.user", .help = "The name to log in to NATS with."};
inline constexpr Setting kNatsPassword{
    .key = "cluster.password_file", .type = Setting::kPath, .help = "Holds its password."};
inline constexpr Setting kNatsAuthority{.key = "cluster.ca_file",
                                        .type = Setting::kPath,
                                        .derived = "the system's",
                                        .help = "The PEM certificates that the servers' must be signed with."};

inline Schema cluster_schema() {
  return {&kNats,     &kWorkers,  &kWorkerIndex,  &kClusterName,  &kAdvertise,
          &kReplicas, &kNatsUser, &kNatsPassword, &kNatsAuthority};
}

/// Of a stream.
inline constexpr Setting kOwner{.key = "worker",
                                .type = Setting::kInteger,
                                .derived = "by a hash of the stream's name",
                                .least = "0",
                                .most = "255",
                                .help = "In a cluster, the worker that has the stream."};

/// Checks the settings, and turns off the journals of bulk data. Throws InputError.
void resolve_cluster(Config& config);
std::vector<Server> nats_servers(const Settings& settings);
/// Throws InputError if neither the settings nor the host's name tell.
int worker_index(const Settings& settings);
int owner_of(const StreamConfig& stream, const Settings& settings);
/// All of them, unless the daemon is one of a cluster.
std::vector<StreamConfig> own_streams(const Config& config);

}  // namespace millwatch
