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

TEST(SavedState, OneThatIsPackedInPlaceHasTheBytesOfAString) {
  constexpr StateFormat kOuter{"outer", 1};
  constexpr StateFormat kInner{"inner", 2};
  const std::vector<double> values(100'000, 0.5);
  Packer packer;
  const auto innermost = packer.inner([&] { packer.add(kInner, values); });
  packer.add(kOuter, 7, packer.inner([&] { packer.add(kInner, innermost, 8); }), packer.inner([] {}), 9);
  EXPECT_TRUE(packer.take() == pack(kOuter, 7, pack(kInner, pack(kInner, values), 8), std::string(), 9));
}

}  // namespace
}  // namespace millwatch::test
