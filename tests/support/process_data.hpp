#pragma once

#include "pipeline/core/algebra.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {

DenseMessage read_rows(const std::filesystem::path& file);
Table table_of(const DenseMessage& rows);
/// Tags T0, T1 and so on, a minute apart from 1970.
DenseMessage rows_of(const Table& table);
/// With a header, and without times.
std::string as_csv(const Table& table, const std::vector<std::string>& names = {});

/// Standard normal tags that share a few factors. `seed` changes the rows, and not how the tags are related.
Table related_tags(Index rows, Index tags, std::uint32_t seed = 1);

/// The Tennessee Eastman benchmark.
namespace tep {

inline constexpr int kFaults = 21;
/// Each faulty file starts with so many healthy rows.
inline constexpr int kHealthyRows = 160;
inline constexpr int kFaultyRows = 800;

std::filesystem::path folder();
/// Fault 0 is none.
std::filesystem::path file(int fault);
Table run(int fault);
/// Its file has a line for each tag.
Table training();

}  // namespace tep
}  // namespace millwatch::test
