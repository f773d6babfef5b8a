#pragma once

#include <string>

namespace millwatch::test {

/// The line of a settings file with which a daemon takes any free local ports.
inline const std::string kFreePorts =
    "listen: {ingest: 'tcp://127.0.0.1:*', events: 'tcp://127.0.0.1:*', control: 'tcp://127.0.0.1:*', "
    "http: '127.0.0.1:0'}\n";

}  // namespace millwatch::test
