#include "pipeline/core/state.hpp"

#include <gtest/gtest.h>

namespace millwatch::test {
namespace {

TEST(SavedState, KeepsTheOrderOfEqualKeys) {
  constexpr StateFormat kFormat{"test", 1};
  const std::multimap<int, std::string> saved{{1, "a"}, {1, "b"}, {2, "c"}, {2, "d"}, {2, "e"}};
  std::multimap<int, std::string> restored{{7, "old"}};
  unpack(kFormat, pack(kFormat, saved), restored);
  EXPECT_EQ(restored, saved);
}

}  // namespace
}  // namespace millwatch::test
