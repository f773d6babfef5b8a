#include "daemon/demo/plant_feed.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <fstream>

namespace millwatch::demo {

DenseMessage run_until(Plant& plant, TimePoint end) {
  DenseMessage message;
  v1::DenseRows& dense = *message.header.mutable_dense();
  dense.set_type(v1::FLOAT64);
  dense.set_columns(plant.names().size());
  dense.mutable_tags()->Assign(plant.names().begin(), plant.names().end());
  dense.mutable_units()->Assign(plant.units().begin(), plant.units().end());
  do {
    plant.step();
    dense.add_times_ns(to_ns(plant.time()));
    message.values.insert(message.values.end(), plant.values().begin(), plant.values().end());
  } while (plant.time() + Plant::kInterval < end);
  dense.set_rows(dense.times_ns_size());
  return message;
}

void export_until(Plant& plant, TimePoint end, const std::filesystem::path& file) {
  std::ofstream out(file);
  out << fmt::format("time,{}\nUTC,{}\n", fmt::join(plant.names(), ","), fmt::join(plant.units(), ","));
  for (plant.step(); out && plant.time() < end; plant.step()) {
    std::string line = fmt::format("{:%F %T}", fmt::gmtime(std::chrono::system_clock::to_time_t(plant.time())));
    for (const double value : plant.values()) line += std::isnan(value) ? ",Bad" : fmt::format(",{:.3f}", value);
    out << line << '\n';
  }
  if (!out.flush()) throw std::runtime_error(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
}

}  // namespace millwatch::demo
