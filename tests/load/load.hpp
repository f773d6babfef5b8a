#pragma once

#include <string>

namespace millwatch::load {

struct Options {
  std::string device = "auto";
  /// Of each measurement.
  double seconds = 10;
  /// Of the whole plant's streams and rates.
  double scale = 1;
  /// It also prints the time in each stage.
  bool stages = false;
};

void run_wide(const Options& options);
void run_camera(const Options& options);
void run_plant(const Options& options);

}  // namespace millwatch::load
