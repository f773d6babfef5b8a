#include "pipeline/sensors/faults/lasting_tags.hpp"

#include <gmock/gmock.h>

namespace millwatch::sensors::faults {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Tags 0 and 1 with these weights. `alone` is that of tag 1 once tag 0 is forgotten.
void look(LastingTags& tags, double first, double second, double alone) {
  const auto weigh = [&](Index tag) -> std::optional<double> {
    if (tag == 0) return first;
    return tags.all().size() == 2 ? second : alone;
  };
  for (auto occasion = LastingTags::Occasion::kLook; tags.review(weigh, occasion);)
    occasion = LastingTags::Occasion::kAfterForgetting;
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

}  // namespace
}  // namespace millwatch::sensors::faults
