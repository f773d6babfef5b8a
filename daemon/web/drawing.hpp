#pragma once

#include <sys/resource.h>

#include <future>

#include "daemon/web/plant.hpp"

namespace millwatch::web {

/// Waits for a stream's sketch, and gives its view to `use` on a thread that gives way to the streams'.
template <typename Use>
auto with_view(std::future<Sketch> sketch, const std::string& stream, const Use& use) {
  constexpr int kNiceness = 10;
  if (sketch.wait_for(kPatience) != std::future_status::ready)
    throw HttpError(503, stream + " is busy, as when it fits a baseline; try again later");
  const auto draw = [&] {
    setpriority(PRIO_PROCESS, 0, kNiceness);  // Linux keeps one for each thread
    return use(sketch.get()());
  };
  return std::async(std::launch::async, draw).get();
}

}  // namespace millwatch::web
