#pragma once

#include <filesystem>

#include "pipeline/core/stream.hpp"

namespace millwatch::cli {

/// `analyze --report`: the console's views of a run, in one HTML file.
class Report {
 public:
  /// Throws InputError if the file could not be written, before a long run is spent on it.
  explicit Report(std::filesystem::path file);

  void remark(const std::string& text) { remarks_.push_back(text); }
  void hear(const v1::Event& event);
  /// Call it after each message: an alarm's plots are taken before its rows are thinned.
  void follow(Stream& stream);
  void write(Stream& stream, const std::vector<std::filesystem::path>& inputs);

 private:
  /// The higher, the more an event's plots deserve their room.
  using Worth = std::tuple<bool, double, std::int64_t>;

  /// Unless there is no room for it.
  void explain(Stream& stream, const v1::Event& alarm);
  void add_parts(Stream& stream);

  std::filesystem::path file_;
  std::vector<std::string> remarks_;
  /// Oldest first.
  std::vector<v1::Event> events_;
  std::uint64_t events_left_out_ = 0;
  /// The last event of each active alarm, by id.
  std::map<std::string, v1::Event> active_;
  /// By the time that the data has to reach for their plots.
  std::multimap<TimePoint, v1::Event> unexplained_;
  std::vector<v1::Event> heard_;
  /// With their keys in the answers.
  std::map<Worth, std::string> explained_;
  /// JSON, by what the page asks for.
  std::map<std::string, std::string> answers_;
};

}  // namespace millwatch::cli
