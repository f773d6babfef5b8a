#include "pipeline/sensors/faults/lasting_tags.hpp"

#include <gmock/gmock.h>

namespace millwatch::sensors::faults {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Weight = std::optional<double>;
constexpr Weight kMissing;

void look(LastingTags& tags, const std::function<Weight(Index)>& weigh) {
  for (auto occasion = LastingTags::Occasion::kLook; tags.review(weigh, occasion);)
    occasion = LastingTags::Occasion::kAfterForgetting;
}

/// Tags 0 and 1 with these weights. `alone` is that of tag 1 once tag 0 is forgotten.
void look(LastingTags& tags, Weight first, Weight second, Weight alone) {
  look(tags, [&](Index tag) { return tag == 0 ? first : tags.all().size() == 2 ? second : alone; });
}

LastingTags two_of_weight(double weight) {
  LastingTags tags;
  tags.add(0);
  tags.add(1);
  for (int i = 0; i < 3; ++i) look(tags, weight, weight, weight);
  return tags;
}

TEST(LastingTags, AFaultyTwinStaysExcusedThoughItSeemedMendedOrWorseWhenTheHealthyOneWasForgotten) {
  for (const double odd : {0.1, 70.0}) {
    for (int odd_looks = 0; odd_looks <= 3; ++odd_looks) {
      LastingTags tags = two_of_weight(4);
      for (int left = 3; left > 0; --left) look(tags, 0.1, left <= odd_looks ? odd : 4, 1600);
      for (int i = 0; i < 10; ++i) look(tags, 0.1, 4, 1600);
      EXPECT_THAT(tags.excused(), ElementsAre(1)) << odd_looks << " of " << odd;
    }
  }
}

TEST(LastingTags, ATagThatIsWorseIsForgottenThoughAnotherIsForgottenJustBefore) {
  for (int delay = 0; delay < 3; ++delay) {
    LastingTags tags = two_of_weight(4);
    for (int i = 0; i < 10; ++i) look(tags, 0.1, i < delay ? 4 : 400, 400);
    EXPECT_THAT(tags.all(), IsEmpty()) << delay;
  }
}

TEST(LastingTags, TagsThatAreMendedTogetherOrAFewLooksApartAreBothForgotten) {
  for (int delay = 0; delay < 3; ++delay) {
    LastingTags tags = two_of_weight(400);
    for (int i = 0; i < 10; ++i) look(tags, 1, i < delay ? 400 : 1, 1);
    EXPECT_THAT(tags.all(), IsEmpty()) << delay;
  }
}

TEST(LastingTags, ATagThatReturnsWorseFromAGapIsBlamedWheneverAnotherWasForgotten) {
  for (int gap_from = 0; gap_from < 7; ++gap_from) {
    LastingTags tags = two_of_weight(400);
    for (int i = 0; i < 8; ++i) {
      const Weight weight = i < gap_from ? 400 : kMissing;
      look(tags, 1, weight, weight);
    }
    ASSERT_THAT(tags.excused(), ElementsAre(1)) << gap_from;
    for (int i = 0; i < 5; ++i) {
      look(tags, 1, 40000, 40000);
      EXPECT_THAT(tags.excused(), IsEmpty()) << "gap from " << gap_from << ", look " << i;
    }
  }
}

TEST(LastingTags, OneOddRowCountsOnceThoughOtherTagsAreForgottenAtIt) {
  for (const double odd : {1.0, 40000.0}) {
    LastingTags tags;
    for (const Index tag : {0, 1, 2, 3}) tags.add(tag);
    for (int i = 0; i < 10; ++i) {
      look(tags, [&](Index tag) { return tag != 3 ? (i < 3 ? 400 : 1) : i == 5 ? odd : 400; });
    }
    EXPECT_THAT(tags.excused(), ElementsAre(3)) << odd;
  }
}

}  // namespace
}  // namespace millwatch::sensors::faults
