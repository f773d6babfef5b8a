#include "tests/support/process_data.hpp"

#include <fmt/format.h>

#include <random>

#include "daemon/files/sensor_table.hpp"

namespace millwatch::test {
namespace {

std::vector<std::string> numbered_names(Index tags) {
  std::vector<std::string> names(tags);
  for (Index j = 0; j < tags; ++j) names[j] = fmt::format("T{}", j);
  return names;
}

Table normal_table(Index rows, Index columns, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Table table(rows, columns);
  std::generate_n(table.data(), table.size(), [&] { return normal(random); });
  return table;
}

}  // namespace

DenseMessage read_rows(const std::filesystem::path& file) {
  files::SensorTable table({file}, {});
  DenseMessage rows = rows_from(0, table.survey().tags, {});
  v1::DenseRows& dense = *rows.header.mutable_dense();
  for (files::TableBatch batch; table.next(batch, 10'000);) {
    rows.values.insert(rows.values.end(), batch.values.begin(), batch.values.end());
    for (const TimePoint time : batch.times) dense.add_times_ns(to_ns(time));
  }
  dense.set_rows(dense.times_ns_size());
  return rows;
}

Table table_of(const DenseMessage& rows) {
  return Table::Map(rows.values.data(), rows.header.dense().rows(), rows.header.dense().columns());
}

DenseMessage rows_of(const Table& table) {
  return rows_from(0, numbered_names(table.cols()), {table.data(), table.data() + table.size()});
}

std::string as_csv(const Table& table, const std::vector<std::string>& names) {
  std::string text = fmt::format("{}\n", fmt::join(names.empty() ? numbered_names(table.cols()) : names, ","));
  for (Index i = 0; i < table.rows(); ++i) {
    text += fmt::format("{}\n", fmt::join(std::span(&table(i, 0), table.cols()), ","));
  }
  return text;
}

Table related_tags(Index rows, Index tags, std::uint32_t seed) {
  constexpr Index kFactors = 3;
  constexpr double kOwn = 0.2;
  Table loadings = normal_table(tags, kFactors, 0);
  loadings.colwise() *= ((1 - kOwn * kOwn) / loadings.square().rowwise().sum()).sqrt().eval();
  return product_transposed(normal_table(rows, kFactors, 2 * seed), loadings).array() +
         kOwn * normal_table(rows, tags, 2 * seed + 1);
}

namespace tep {

std::filesystem::path folder() { return data_dir() / "process/tep"; }
std::filesystem::path file(int fault) { return folder() / fmt::format("d{:02}_te.dat.gz", fault); }
Table run(int fault) { return table_of(read_rows(file(fault))); }
Table training() { return table_of(read_rows(folder() / "d00.dat.gz")).transpose(); }

}  // namespace tep
}  // namespace millwatch::test
