#pragma once

#include <memory>

#include "pipeline/core/crew.hpp"

namespace millwatch {

/// The caller does parts itself, so it never waits for helpers that are busy with another's job.
std::unique_ptr<Crew> thread_crew(std::size_t helpers);

/// The one that all streams share, which leaves a quarter of the processors to the sockets.
const Crew& shared_crew();

}  // namespace millwatch
