#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>
#include <system_error>

#include "daemon/files/fields.hpp"
#include "daemon/files/numbers.hpp"
#include "daemon/files/row_sorter.hpp"
#include "daemon/files/temp_file.hpp"
#include "tests/support/environment.hpp"

namespace millwatch::files {
namespace {

TEST(Numbers, TheQuickWayAgreesWithTheGeneralOne) {
  constexpr std::string_view kAlphabet = "0123456789012345678901234567890..-,e /:\xB0\xFF";
  std::mt19937 random(1);
  int read = 0;
  for (int trial = 0; trial < 200'000; ++trial) {
    std::array<char, 24> padded{};
    for (char& c : padded) c = kAlphabet[random() % kAlphabet.size()];
    const std::string_view cell(padded.data(), random() % 11);
    if (double value = 0; parse_short_number(cell, '.', value)) {
      ASSERT_EQ(parse_plain_number(cell, '.'), value) << cell;
      ++read;
    }
  }
  EXPECT_GT(read, 40'000);
}

TEST(Numbers, MustFillTheCellAndBeFinite) {
  EXPECT_EQ(parse_number("1'234'567.5", '.'), 1234567.5);
  for (const char* cell : {"", "-", "1,5", "12,34.5", "0,123", "1234,567", "--1", "1.5 bar", "1e999", "nan", "-inf"}) {
    EXPECT_EQ(parse_number(cell, '.'), std::nullopt) << cell;
  }
}

TEST(Lines, AreTheSameWhereverTheBufferEnds) {
  const test::TempDir folder;
  constexpr std::array kEnds = {"\n", "\r\n", "\r"};
  constexpr int kRows = 150'000;
  std::string text;
  for (int i = 0; i < kRows; ++i) text += fmt::format("{},\"a{}b\"{}", i, i % 2 == 0 ? "" : "\n", kEnds[i % 3]);

  TextFile file(folder.write("lines.csv", text), "UTF-8");
  LineReader lines(file);
  Fields fields(',');
  for (int i = 0; i < kRows; ++i) {
    ASSERT_TRUE(lines.next());
    fields.split(lines);
    ASSERT_EQ(lines.place().line, 1 + i + i / 2);
    ASSERT_EQ(fields[0], std::to_string(i));
    ASSERT_EQ(fields[1], i % 2 == 0 ? "ab" : "a\nb");
  }
  EXPECT_FALSE(lines.next());
}

TEST(RowSorter, MergesManyRunsStablyAndMoreThanOnce) {
  using Row = std::pair<TimePoint, double>;
  std::mt19937 random(1);
  RowSorter sorter(1, 1000);
  std::vector<Row> rows;
  for (int i = 0; i < 5000; ++i) {
    rows.emplace_back(from_ns(static_cast<int>(random() % 100) - 50), i);
    sorter.add(rows.back().first, std::array{rows.back().second});
  }
  std::ranges::stable_sort(rows, {}, &Row::first);
  for (int pass = 0; pass < 2; ++pass) {
    sorter.rewind();
    std::vector<Row> sorted;
    while (const auto row = sorter.next()) sorted.emplace_back(row->time, row->values[0]);
    EXPECT_EQ(sorted, rows);
  }
}

TEST(TempFile, GivesBackWhatWasAppendedAndLeavesNoName) {
  const test::TempDir folder;
  TempFile file(folder.path());
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  const std::array written = {1, 2, 3};
  file.append(std::as_bytes(std::span(written)));
  file.append(std::as_bytes(std::span(written)));
  std::array<int, 2> read{};
  file.read_at(2 * sizeof(int), std::as_writable_bytes(std::span(read)));
  EXPECT_EQ(read, (std::array{3, 1}));
  EXPECT_THROW(file.read_at(file.size(), std::as_writable_bytes(std::span(read))), std::system_error);
}

TEST(TempFile, NamesAFolderItCannotUse) {
  const test::TempDir folder;
  EXPECT_THAT([&] { TempFile(folder.path() / "gone"); },
              ::testing::ThrowsMessage<std::system_error>(::testing::HasSubstr("gone")));
}

}  // namespace
}  // namespace millwatch::files
