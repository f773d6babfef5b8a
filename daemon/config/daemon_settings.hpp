#pragma once

#include "pipeline/core/settings.hpp"
#include "pipeline/core/zone.hpp"

namespace millwatch {

// The top level of the settings file.

inline constexpr Setting kStateDir{.key = "state_dir",
                                   .type = Setting::kPath,
                                   .derived = "a temporary folder, so that nothing outlasts a restart",
                                   .help = "Where models, alarms and history are kept. Use a local disk."};
inline constexpr Setting kDevice{
    .key = "device",
    .type = Setting::kChoice,
    .fallback = "auto",
    .choices = "auto, cpu, gpu",
    .help = "`auto` takes the GPU, if any, for all but small work; `gpu` for all, or fails."};
inline constexpr Setting kLogLevel{.key = "log_level",
                                   .type = Setting::kChoice,
                                   .fallback = "info",
                                   .choices = "debug, info, warning, error",
                                   .help = "How much goes to standard error."};
inline constexpr Setting kListenIngest{
    .key = "listen.ingest", .fallback = "tcp://127.0.0.1:5570", .help = "The ZeroMQ endpoint that takes data."};
inline constexpr Setting kListenEvents{
    .key = "listen.events", .fallback = "tcp://127.0.0.1:5571", .help = "The endpoint that publishes events."};
inline constexpr Setting kListenControl{
    .key = "listen.control",
    .fallback = "tcp://127.0.0.1:5572",
    .help = "The endpoint that answers commands, and programs that follow the events."};
inline constexpr Setting kListenHttp{
    .key = "listen.http",
    .fallback = "127.0.0.1:9570",
    .help = "The address of the console, its API, line protocol, `/metrics`, `/healthz` and `/readyz`."};
inline constexpr Setting kMaxMessage{.key = "max_message",
                                     .type = Setting::kBytes,
                                     .fallback = "32MiB",
                                     .least = "64KiB",
                                     .most = "1GiB",
                                     .help = "Larger messages are refused."};
inline constexpr Setting kAlertmanager{
    .key = "alertmanager",
    .type = Setting::kList,
    .takes = "a URL or a list of them, as in http://127.0.0.1:9093",
    .help = "Where to push active alarms. If there are several Alertmanagers, list each."};
inline constexpr Setting kAlertmanagerRepeat{
    .key = "alertmanager_repeat",
    .type = Setting::kDuration,
    .fallback = "1m",
    .least = "0.1s",
    .most = "1h",
    .help = "How often they are pushed again. An alert lapses after ten times this without a push."};
inline constexpr Setting kOwnKey{
    .key = "access.key",
    .type = Setting::kPath,
    .help = "The daemon's secret key, from `millwatch keygen`. With it, the ZeroMQ sockets admit listed keys only."};
inline constexpr Setting kFeedKeys{
    .key = "access.feed", .type = Setting::kPaths, .help = "The public keys that may send data."};
inline constexpr Setting kWatchKeys{
    .key = "access.watch", .type = Setting::kPaths, .help = "Those that may read events, alarms and models."};
inline constexpr Setting kOperateKeys{
    .key = "access.operate", .type = Setting::kPaths, .help = "Those that may watch, and also give commands."};
inline constexpr Setting kTlsCertificate{.key = "access.tls_certificate",
                                         .type = Setting::kPath,
                                         .help = "A PEM file. With it, HTTP is served over TLS only."};
inline constexpr Setting kTlsKey{.key = "access.tls_key", .type = Setting::kPath, .help = "Its private key."};
inline constexpr Setting kWatchTokens{
    .key = "access.watch_tokens",
    .type = Setting::kPaths,
    .help = "Files with tokens that may watch. With any, all HTTP requests need a token."};
inline constexpr Setting kOperateTokens{
    .key = "access.operate_tokens", .type = Setting::kPaths, .help = "Files with tokens that may also handle alarms."};
inline constexpr Setting kFeedTokens{
    .key = "access.feed_tokens", .type = Setting::kPaths, .help = "Files with tokens that may write line protocol."};
inline constexpr Setting kHosts{
    .key = "access.hosts",
    .type = Setting::kList,
    .takes = "a host name or a list of them, as in plant.example",
    .help = "Without a token, the console answers only to these, to addresses and to this machine's name."};
inline constexpr Setting kInsecure{.key = "insecure",
                                   .type = Setting::kFlag,
                                   .fallback = "false",
                                   .help = "Allow addresses beyond this machine without keys, TLS and a token."};
inline constexpr Setting kStreams{
    .key = "streams", .type = Setting::kSection, .help = "Names take up to 64 letters, digits, `_`, `-` and `.`."};

// Every stream.

inline constexpr Setting kKind{
    .key = "kind", .help = "What the stream carries: `sensors`, `images`, `acoustic` or `meters`. Required."};
inline constexpr Setting kBaselineFile{.key = "baseline_file",
                                       .type = Setting::kPath,
                                       .help =
                                           "For sensors and images: learn from all of this healthy file or folder, in "
                                           "place of `baseline`, if the stream has no model yet."};
inline constexpr Setting kQueue{.key = "queue",
                                .type = Setting::kBytes,
                                .fallback = "64MiB",
                                .least = "1KiB",
                                .most = "64GiB",
                                .help = "The memory for messages that wait their turn. Senders are slowed beyond it."};
inline constexpr Setting kSubscribe{.key = "subscribe",
                                    .help = "The endpoint of a plant's own PUB socket to take messages from."};
inline constexpr Setting kPull{.key = "pull", .help = "The same for a PUSH socket."};
inline constexpr Setting kServerKey{
    .key = "server_key", .type = Setting::kPath, .help = "The public key of those sockets, if they use CURVE."};
inline constexpr Setting kJournal{
    .key = "journal",
    .type = Setting::kFlag,
    .fallback = "true",
    .help = "`false` is faster, and a crash then loses the messages since the last checkpoint."};
inline constexpr Setting kJournalLimit{.key = "journal_limit",
                                       .type = Setting::kBytes,
                                       .fallback = "1GiB",
                                       .least = "1KiB",
                                       .most = "64GiB",
                                       .help = "A checkpoint empties the journal by the time it is this large."};
inline constexpr Setting kCheckpointEvery{.key = "checkpoint_every",
                                          .type = Setting::kDuration,
                                          .fallback = "5m",
                                          .least = "10ms",
                                          .most = "1d",
                                          .help = "And by the time it is this old."};
inline constexpr Setting kHistoryLimit{.key = "history_limit",
                                       .type = Setting::kBytes,
                                       .fallback = "64MiB",
                                       .least = "1KiB",
                                       .most = "64GiB",
                                       .help = "The oldest events of a topic go when it has more."};
inline constexpr Setting kHistoryAge{.key = "history_age",
                                     .type = Setting::kDuration,
                                     .fallback = "730d",
                                     .least = "1s",
                                     .most = "10950d",
                                     .help = "And at the first checkpoint after they have been stored for this long."};

// How tables are read.

inline constexpr Setting kDateOrder{.key = "date_order",
                                    .type = Setting::kChoice,
                                    .fallback = "auto",
                                    .choices = "auto, day_first, month_first",
                                    .help = "How to read 01/02/2025."};
inline constexpr Setting kDecimal{.key = "decimal",
                                  .type = Setting::kChoice,
                                  .fallback = "auto",
                                  .choices = "auto, point, comma",
                                  .help = "The decimal mark."};
inline constexpr Setting kDelimiter{.key = "delimiter",
                                    .type = Setting::kChoice,
                                    .fallback = "auto",
                                    .choices = "auto, comma, semicolon, tab, bar, blank",
                                    .help = "What separates columns."};
inline constexpr Setting kLayout{.key = "layout",
                                 .type = Setting::kChoice,
                                 .fallback = "auto",
                                 .choices = "auto, wide, long",
                                 .help = "A column per tag, or a line per value."};
inline constexpr Setting kTimeColumn{
    .key = "time_column", .fallback = "auto", .help = "Its name or number, or `none` if the table has no times."};
inline constexpr Setting kTagColumn{
    .key = "tag_column",
    .fallback = "auto",
    .help = "In a long table. `Asset+Tag` joins two columns to names such as `pump1.flow`."};
inline constexpr Setting kEncoding{
    .key = "encoding", .fallback = "UTF-8", .help = "Any that iconv knows, such as `latin1` or `UTF-16`."};
inline constexpr Setting kQuality{
    .key = "quality", .fallback = "auto", .help = "`opc_da`, `opc_ua`, `ignore`, or the code or word that means good."};

inline constexpr Setting kMeterName{
    .key = "meter_name",
    .derived = "the column's heading, or `meter`",
    .help = "Names the meter of a file that holds only one. `file` takes the name of each file."};

inline constexpr Setting kFileZone{.key = "file_zone",
                                   .derived = "what the file states, or else `zone`",
                                   .help = "The zone of the files' times, where it is not the site's."};

inline Schema meter_file_schema() { return {&kMeterName, &kFileZone}; }

// How recordings are read.

inline constexpr Setting kChannels{
    .key = "channels",
    .type = Setting::kList,
    .derived = "1, 2, 3 and so on",
    .takes = "a list of numbers, as in [1, 2, 17, 18]",
    .help = "The channels of the sensor table that a WAV or FLAC file holds, in its order."};
inline constexpr Setting kSampleRate{
    .key = "sample_rate",
    .derived = "the file's",
    .takes = "a frequency such as `5MHz`, or a number of Hz",
    .help = "For a WAV or FLAC file that has the wrong one, as FLAC cannot hold much over 1 MHz."};
inline constexpr Setting kSplit{.key = "split",
                                .type = Setting::kInteger,
                                .derived = "none, so each file is one record",
                                .least = "32",
                                .most = "2097152",
                                .help = "With `records`: a WAV or FLAC file holds records of so many samples."};
inline constexpr Setting kStart{.key = "start",
                                .derived = "1970, or where the stream has got to",
                                .help = "When the first file begins, as in `2025-03-27 06:00`. The others follow it."};

inline Schema recording_schema() { return {&kChannels, &kSampleRate, &kSplit, &kStart}; }

/// Without those of a cluster.
inline Schema daemon_schema() {
  return {&kStateDir,      &kDevice,      &kLogLevel,      &kListenIngest, &kListenEvents,
          &kListenControl, &kListenHttp,  &kMaxMessage,    &kAlertmanager, &kAlertmanagerRepeat,
          &kOwnKey,        &kFeedKeys,    &kWatchKeys,     &kOperateKeys,  &kTlsCertificate,
          &kTlsKey,        &kWatchTokens, &kOperateTokens, &kFeedTokens,   &kHosts,
          &kInsecure,      &kStreams};
}

inline Schema file_schema() {
  return {&kZone, &kDateOrder, &kDecimal, &kDelimiter, &kLayout, &kTimeColumn, &kTagColumn, &kEncoding, &kQuality};
}

}  // namespace millwatch
