#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

// The top level of the settings file.

inline constexpr Setting kStateDir{.key = "state_dir",
                                   .type = Setting::kPath,
                                   .derived = "the system's temporary folder",
                                   .help = "Where baseline rows are kept while a stream learns."};
inline constexpr Setting kDevice{.key = "device",
                                 .type = Setting::kChoice,
                                 .fallback = "auto",
                                 .choices = "auto, cpu, gpu",
                                 .help = "`auto` takes the GPU if there is one; `gpu` fails if there is none."};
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
    .key = "listen.control", .fallback = "tcp://127.0.0.1:5572", .help = "The endpoint that answers consoles."};
inline constexpr Setting kListenHttp{
    .key = "listen.http", .fallback = "127.0.0.1:9570", .help = "The address of `/metrics`, `/healthz` and `/readyz`."};
inline constexpr Setting kMaxMessage{.key = "max_message",
                                     .type = Setting::kBytes,
                                     .fallback = "32MiB",
                                     .least = "64KiB",
                                     .most = "1GiB",
                                     .help = "Larger messages are refused."};
inline constexpr Setting kStreams{
    .key = "streams", .type = Setting::kSection, .help = "Names take up to 64 letters, digits, `_`, `-` and `.`."};

// Every stream.

inline constexpr Setting kKind{.key = "kind", .help = "What the stream carries: `sensors`. Required."};
inline constexpr Setting kBaselineFile{
    .key = "baseline_file",
    .type = Setting::kPath,
    .help = "Learn from all of this healthy export at start-up, in place of `baseline`."};
inline constexpr Setting kQueue{.key = "queue",
                                .type = Setting::kBytes,
                                .fallback = "64MiB",
                                .least = "1KiB",
                                .most = "64GiB",
                                .help = "The memory for messages that wait their turn. Senders are slowed beyond it."};
inline constexpr Setting kSubscribe{.key = "subscribe",
                                    .help = "The endpoint of a plant's own PUB socket to take messages from."};
inline constexpr Setting kPull{.key = "pull", .help = "The same for a PUSH socket."};

// How a stream's files are read.

inline constexpr Setting kZone{
    .key = "zone", .fallback = "UTC", .help = "The time zone of times without an offset, such as `Europe/Berlin`."};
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

inline Schema daemon_schema() {
  return {&kStateDir,      &kDevice,     &kLogLevel,   &kListenIngest, &kListenEvents,
          &kListenControl, &kListenHttp, &kMaxMessage, &kStreams};
}

inline Schema file_schema() {
  return {&kZone, &kDateOrder, &kDecimal, &kDelimiter, &kLayout, &kTimeColumn, &kTagColumn, &kEncoding, &kQuality};
}

}  // namespace millwatch
