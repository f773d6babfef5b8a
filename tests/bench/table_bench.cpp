#include <benchmark/benchmark.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <zlib.h>

#include <random>

#include "daemon/files/sensor_table.hpp"
#include "tests/support/environment.hpp"

namespace millwatch {
namespace {

constexpr int kBytes = 48 << 20;

enum class Form { kPlain, kQuoted, kGzipped, kOutOfOrder };

std::string time_cell(int row) { return fmt::format("{:%F %T}", fmt::gmtime(std::time_t{1'704'067'200} + row)); }

/// Short numbers such as 53.217, whose length and sign vary.
class Readings {
 public:
  std::string next() { return fmt::format("{:.3f}", spread_(random_)); }

 private:
  std::mt19937 random_{1};
  std::normal_distribution<double> spread_{50, 20};
};

/// Out of order, it is newest first.
std::string wide_table(int tags, Form form) {
  const char* quote = form == Form::kQuoted ? "\"" : "";
  const int rows = kBytes / (7 * tags + 20);
  Readings readings;
  std::string text = "time";
  for (int tag = 0; tag < tags; ++tag) text += fmt::format(",TI-{}", tag);
  for (int row = 0; row < rows; ++row) {
    text += fmt::format("\n{0}{1}{0}", quote, time_cell(form == Form::kOutOfOrder ? rows - row : row));
    for (int tag = 0; tag < tags; ++tag) text += fmt::format(",{0}{1}{0}", quote, readings.next());
  }
  return text;
}

/// Out of order, it is sorted by tag.
std::string long_table(int tags, Form form) {
  const bool by_tag = form == Form::kOutOfOrder;
  const int rows = kBytes / (38 * tags);
  Readings readings;
  std::string text = "tag,time,value,quality";
  for (int i = 0; i < rows * tags; ++i) {
    text += fmt::format("\nTI-{},{},{},Good", by_tag ? i / rows : i % tags, time_cell(by_tag ? i % rows : i / tags),
                        readings.next());
  }
  return text;
}

/// Both passes, in bytes of text.
void read_table(benchmark::State& state, std::string (*make)(int, Form), Form form) {
  const test::TempDir folder;
  const std::string text = make(static_cast<int>(state.range()), form);
  const auto path = folder.path() / "table.csv";
  gzFile file = gzopen(path.c_str(), form == Form::kGzipped ? "wb1" : "wbT");  // T: without compression
  gzwrite(file, text.data(), text.size());
  gzclose(file);

  for ([[maybe_unused]] auto iteration : state) {
    files::SensorTable table({path}, {});
    for (files::TableBatch batch; table.next(batch, 65'536);) benchmark::DoNotOptimize(batch.values.data());
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}

auto* add(const char* name, std::string (*make)(int, Form), Form form) {
  return benchmark::RegisterBenchmark(name, read_table, make, form)->Unit(benchmark::kMillisecond);
}

[[maybe_unused]] const auto registered = {
    add("cpu/table/wide", wide_table, Form::kPlain)->Arg(8)->Arg(32)->Arg(2048),
    add("cpu/table/wide_quoted", wide_table, Form::kQuoted)->Arg(32),
    add("cpu/table/wide_gzipped", wide_table, Form::kGzipped)->Arg(32),
    add("cpu/table/wide_newest_first", wide_table, Form::kOutOfOrder)->Arg(32),
    add("cpu/table/long", long_table, Form::kPlain)->Arg(32),
    add("cpu/table/long_by_tag", long_table, Form::kOutOfOrder)->Arg(32),
};

}  // namespace
}  // namespace millwatch
