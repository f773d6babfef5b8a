#include "pipeline/sensors/birch.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <random>

#include "pipeline/core/errors.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/plant_rows.hpp"

namespace millwatch::sensors {
namespace {

using test::conservation_error;
using test::kConserved;
using test::spread;
using test::summarise;

std::vector<float> some_rows(int rows, int tags, std::uint64_t seed = 0) {
  return test::plant_rows(test::four_states(rows, test::Order::kMixed, seed), tags, seed);
}

bool identical(const MicroClusters& a, const MicroClusters& b) {
  return a.count == b.count && a.mean == b.mean && a.squares == b.squares;
}

MicroClusters finished(Birch& birch) {
  MicroClusters nodes;
  birch.finish();
  birch.read(nodes);
  return nodes;
}

/// Adds the rows through `buffer`, which is overwritten as soon as each call returns.
void add_in_pieces(Birch& birch, std::span<const float> rows, int tags, int longest_piece, float* buffer) {
  std::mt19937 random(longest_piece);
  while (!rows.empty()) {
    const std::size_t size = std::min(rows.size(), random() % (longest_piece + 1) * tags);
    std::copy_n(rows.data(), size, buffer);
    birch.add({buffer, size});
    std::fill_n(std::reverse_iterator(buffer + size), size, 1e9F);
    rows = rows.subspan(size);
  }
}

struct Size {
  int tags;
  int rows;
  int budget;
};

std::ostream& operator<<(std::ostream& out, const Size& size) {
  return out << size.tags << " tags, " << size.rows << " rows, budget " << size.budget;
}

/// Narrow and wide rows are searched by different GPU kernels, and small and large pools by different CPU code.
constexpr Size kEachPath[] = {{33, 3000, 64}, {12, 20000, 700}, {130, 4000, 300}};

class BirchTest : public test::DeviceTest {
 protected:
  void expect_sound_summary(const Size& size) {
    SCOPED_TRACE(size);
    const auto rows = some_rows(size.rows, size.tags);
    const auto nodes = summarise(kernels(), {size.tags, size.budget, size.rows}, rows);
    EXPECT_LE(conservation_error(nodes, rows, size.tags), kConserved);
    EXPECT_LE(std::ssize(nodes.count), size.budget);
    EXPECT_GE(nodes.count.size(), std::min<double>(size.rows, 0.8 * size.budget));
    if (size.rows > 0) {
      EXPECT_LT(spread(nodes), 1);  // one node per state would do that well
    }
  }
};

TEST_P(BirchTest, ConservesPanesOfAwkwardSizes) {
  for (const int tags : {1, 3, 33, 52, 64, 65, 1701, 2048}) {
    for (const int rows : {0, 1, 33, 63, 64, 65, 513, 1100}) expect_sound_summary({tags, rows, 64});
  }
}

TEST_P(BirchTest, ConservesRowsAtAwkwardBudgets) {
  for (const int tags : {1, 52, 70}) {
    for (const int budget : {65, 255, 256, 257, 1023, 5000}) expect_sound_summary({tags, 2 * budget + 1001, budget});
  }
}

TEST_P(BirchTest, FillsTheLargestPool) {
  for (const int tags : {3, 1701}) expect_sound_summary({tags, 18001, kMaxMicroClusters});
}

TEST_P(BirchTest, GivesEachRowItsOwnNodeWhileTheyFit) {
  for (const auto& [tags, count, budget] : {Size{5, 10, 64}, Size{5, 64, 64}, Size{5, 15000, 15000}}) {
    auto rows = some_rows(count, tags);
    std::copy_n(rows.begin(), tags, rows.end() - tags);
    const auto nodes = summarise(kernels(), {tags, budget}, rows);
    EXPECT_EQ(nodes.count, std::vector<double>(count, 1));
    EXPECT_TRUE(std::ranges::equal(nodes.mean, rows));
    EXPECT_EQ(spread(nodes), 0);
  }
}

TEST_P(BirchTest, GivesTheSameBitsHoweverRowsAreCutOrHeld) {
  constexpr int kLongestPiece = 6000;
  for (const Size& size : kEachPath) {
    const auto rows = some_rows(size.rows, size.tags);
    const auto whole = summarise(kernels(), {size.tags, size.budget}, rows);
    std::vector<float> pageable(kLongestPiece * size.tags);
    const auto pinned = kernels().host_memory(pageable.size() * sizeof(float));
    for (float* buffer : {pageable.data(), reinterpret_cast<float*>(pinned.get())}) {
      for (const int longest_piece : {1, 50, 1000, kLongestPiece}) {
        const auto birch = kernels().birch({size.tags, size.budget});
        add_in_pieces(*birch, rows, size.tags, longest_piece, buffer);
        EXPECT_TRUE(identical(finished(*birch), whole)) << size << ", pieces up to " << longest_piece;
      }
    }
  }
}

TEST_P(BirchTest, GivesTheSameBitsWhateverMaxRowsSays) {
  for (const Size& size : kEachPath) {
    const auto rows = some_rows(size.rows, size.tags);
    const auto unbounded = summarise(kernels(), {size.tags, size.budget}, rows);
    std::vector<float> buffer(rows.size());
    for (const int max_rows : {1, 100, size.rows - 1, size.rows, 100 * size.rows}) {
      const auto birch = kernels().birch({size.tags, size.budget, max_rows});
      add_in_pieces(*birch, rows, size.tags, 200, buffer.data());
      EXPECT_TRUE(identical(finished(*birch), unbounded)) << size << ", max_rows " << max_rows;
    }
  }
}

TEST_P(BirchTest, GivesTheSameBitsBesideOtherStreams) {
  for (const Size& size : kEachPath) {
    const auto rows = some_rows(size.rows, size.tags);
    const auto run = [&] { return summarise(*test::backend(GetParam())->open(), {size.tags, size.budget}, rows); };
    const auto alone = run();
    std::vector<std::future<MicroClusters>> streams(8);
    for (auto& stream : streams) stream = std::async(std::launch::async, run);
    for (auto& stream : streams) EXPECT_TRUE(identical(stream.get(), alone)) << size;
  }
}

TEST_P(BirchTest, ForgetsEverythingOnReset) {
  for (const Size& size : kEachPath) {
    const auto rows = some_rows(size.rows, size.tags);
    auto wilder = some_rows(size.rows, size.tags, 1);
    for (float& value : wilder) value *= 1000;
    const auto birch = kernels().birch({size.tags, size.budget, size.rows});
    for (const bool finish_first : {false, true}) {
      birch->reset();
      birch->add(wilder);
      if (finish_first) birch->finish();
      birch->reset();
      EXPECT_TRUE(finished(*birch).count.empty());
      birch->add(rows);
      EXPECT_TRUE(identical(finished(*birch), summarise(kernels(), {size.tags, size.budget}, rows))) << size;
    }
  }
}

TEST_P(BirchTest, ContinuesFromASavedStateAsIfUnbroken) {
  for (const Size& size : kEachPath) {
    const auto rows = some_rows(size.rows, size.tags);
    const auto unbroken = summarise(kernels(), {size.tags, size.budget}, rows);
    for (const int cut : {0, 7, 512, 700, 2345, size.rows}) {
      const auto saver = kernels().birch({size.tags, size.budget});
      const auto heir = kernels().birch({size.tags, size.budget, 1000});
      saver->add(std::span(rows).first(cut * size.tags));
      heir->add(some_rows(600, size.tags, 1));
      heir->restore(saver->save());
      for (Birch* birch : {saver.get(), heir.get()}) {
        birch->add(std::span(rows).subspan(cut * size.tags));
        EXPECT_TRUE(identical(finished(*birch), unbroken)) << size << ", saved at row " << cut;
      }
    }
  }
}

TEST_P(BirchTest, AgreesWithTheCpuWhereBothSearchEveryNode) {
  for (const int tags : {8, 32, 52, 130}) {
    const BirchShape shape{tags, 255};
    const auto rows = some_rows(4000, tags);
    const double on_cpu = spread(summarise(*test::backend("cpu")->open(), shape, rows));
    EXPECT_NEAR(spread(summarise(kernels(), shape, rows)), on_cpu, 0.01 * on_cpu) << tags << " tags";
  }
}

TEST_P(BirchTest, HandsOverToTheCpuAndBack) {
  for (const int tags : {32, 130}) {
    const BirchShape shape{tags, 256};
    const auto rows = some_rows(60000, tags);
    const auto device = kernels().birch(shape);
    const auto cpu = cpu_birch(shape);
    device->add(std::span(rows).first(40000 * tags));
    cpu->restore(device->save());
    cpu->add(std::span(rows).subspan(40000 * tags, 10000 * tags));
    device->restore(cpu->save());
    device->add(std::span(rows).subspan(50000 * tags));
    const auto nodes = finished(*device);
    EXPECT_LE(conservation_error(nodes, rows, tags), kConserved);
    EXPECT_LE(spread(nodes), 1.05 * spread(summarise(kernels(), shape, rows)));
  }
}

TEST_P(BirchTest, KeepsConstantRowsExact) {
  for (const Size& size : kEachPath) {
    const std::vector<float> rows(size.rows * size.tags, 0.1F);
    const auto nodes = summarise(kernels(), {size.tags, size.budget}, rows);
    EXPECT_EQ(conservation_error(nodes, rows, size.tags), 0) << size;
  }
}

TEST_P(BirchTest, KeepsAFewRepeatedRowsApart) {
  for (const Size& size : kEachPath) {
    const auto distinct = some_rows(20, size.tags);
    std::vector<float> rows;
    while (std::ssize(rows) < size.rows * size.tags) rows.insert(rows.end(), distinct.begin(), distinct.end());
    const auto nodes = summarise(kernels(), {size.tags, size.budget}, rows);
    EXPECT_LE(conservation_error(nodes, rows, size.tags), kConserved) << size;
    EXPECT_EQ(spread(nodes), 0) << size;
  }
}

TEST_P(BirchTest, RefusesWhatDoesNotFitItsShape) {
  EXPECT_THROW(kernels().birch({0, 64}), std::invalid_argument);
  EXPECT_THROW(kernels().birch({kMaxTags + 1, 64}), std::invalid_argument);
  EXPECT_THROW(kernels().birch({8, kMinMicroClusters - 1}), std::invalid_argument);
  EXPECT_THROW(kernels().birch({8, kMaxMicroClusters + 1}), std::invalid_argument);

  const auto birch = kernels().birch({8, 128});
  EXPECT_THROW(birch->add(std::vector<float>(9)), std::invalid_argument);
  birch->add(some_rows(100, 8));
  birch->finish();
  EXPECT_THROW(kernels().birch({4, 128})->restore(birch->save()), InputError);
  EXPECT_THROW(kernels().birch({8, 64})->restore(birch->save()), InputError);
}

ON_EACH_DEVICE(BirchTest);

}  // namespace
}  // namespace millwatch::sensors
