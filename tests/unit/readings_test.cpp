#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "pipeline/sensors/intake/spelling.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Messages : public testing::Test {
 protected:
  /// Also checks that a refusal changes nothing.
  std::string refusal(const DenseMessage& message) {
    const std::string before = rig.stream().save();
    try {
      rig.push(message);
    } catch (const Refused& refused) {
      EXPECT_EQ(rig.stream().save(), before);
      return std::string(name(refused.reason())) + ": " + refused.what();
    }
    return "taken";
  }
  std::string refusal_of_dense(const std::function<void(v1::DenseRows&)>& spoil) {
    DenseMessage message = good;
    spoil(*message.header.mutable_dense());
    return refusal(message);
  }
  std::string refusal_of_sparse(const std::function<void(v1::SparseSamples&)>& spoil) {
    DenseMessage message = as_sparse(good);
    spoil(*message.header.mutable_sparse());
    return refusal(message);
  }

  std::unique_ptr<Kernels> kernels = backend("cpu")->open();
  Rig rig{*kernels, {"window=40m"}};
  DenseMessage good = rows_from(0, {"a", "b"}, {1, 2, 3, 4});
  History history{{.tags = 5}, 1};
};

TEST_F(Messages, PartsThatDoNotFitAreRefusedWithTheCause) {
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.set_rows(3); }), HasSubstr("wrong_width: the raw frame has 32 bytes"));
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.add_tags("c"); }), HasSubstr("3 tags for 2 columns"));
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.clear_type(); }), HasSubstr("FLOAT32"));
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.clear_times_ns(); }), HasSubstr("no times"));
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.set_times_ns(0, INT64_MAX); }), HasSubstr("out of range"));
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.set_tags(1, "a"); }), HasSubstr("listed twice"));
  EXPECT_THAT(refusal_of_dense([](auto& d) { d.set_tags(1, "b\n"); }), HasSubstr("control characters"));
  EXPECT_THAT(refusal_of_sparse([](auto& s) { s.set_tag(3, 2); }), HasSubstr("a sample has tag 2"));
  EXPECT_THAT(refusal_of_sparse([](auto& s) { s.add_times_ns(0); }), HasSubstr("5 times for 4 rows"));
}

TEST_F(Messages, ALoneRowNeedsATimeToo) {
  DenseMessage row = slice(good, 0, 1);
  row.header.mutable_dense()->clear_times_ns();
  EXPECT_THAT(refusal(row), HasSubstr("no times"));
  row.header.mutable_dense()->set_start_ns(to_ns(demo::Plant::kStart));
  EXPECT_EQ(refusal(row), "taken");
}

TEST_F(Messages, UnnamedColumnsMustMatchTheStreamsWidth) {
  rig.push(good);
  EXPECT_EQ(refusal_of_dense([](auto& d) { d.clear_tags(); }), "taken");
  DenseMessage wider = rows_from(2, {"a", "b", "c"}, {1, 2, 3});
  wider.header.mutable_dense()->clear_tags();
  EXPECT_THAT(refusal(wider), HasSubstr("wrong_width: the rows have 3 columns, but the stream has 2"));
}

TEST_F(Messages, TooManyTagsAreRefused) {
  std::vector<std::string> names(2049);
  for (std::size_t j = 0; j < names.size(); ++j) names[j] = std::to_string(j);
  EXPECT_THAT(refusal(rows_from(0, names, std::vector(2049, 1.0))), HasSubstr("too_many_tags: that makes 2049"));
}

TEST_F(Messages, TagsThatTheBaselineLacksAreCountedOrRefused) {
  rig.feed(history.rows);
  const auto minute = (demo::Plant::kStart + 24h).time_since_epoch() / 1min;
  const DenseMessage strangers = rows_from(minute, {"x", "y"}, {1, 2});
  EXPECT_THAT(refusal(strangers), HasSubstr("unknown_tag: the stream watches none of the tags x and y"));
  rig.push(as_sparse(strangers));
  EXPECT_EQ(rig.stream().rows().dropped_for(Reason::kUnknownTag), 2);
  rig.push(rows_from(minute, {"x", "FT-201"}, {1, 2}));
  EXPECT_EQ(rig.stream().rows().unknown_values, 1);
}

TEST(Spelling, FollowsTheKnownTagsOnlyInWhatIsPlainlyTheirTable) {
  using sensors::spelled_as;
  using testing::ElementsAre;
  EXPECT_THAT(spelled_as({"Flow", "T", "P"}, {"p", "FLOW", "new"}), ElementsAre("P", "Flow", "new"));
  EXPECT_THAT(spelled_as({"P"}, {"p"}), ElementsAre("p"));
  EXPECT_THAT(spelled_as({"P", "T", "F", "L"}, {"p", "t"}), ElementsAre("p", "t"));
  EXPECT_THAT(spelled_as({"P", "T"}, {"p", "P", "t"}), ElementsAre("p", "P", "T"));
  EXPECT_THAT(spelled_as({"Pa", "pa", "T"}, {"PA", "t"}), ElementsAre("PA", "T"));
}

TEST_F(Messages, RowsFromTheFutureAreDroppedHoweverManyAgree) {
  rig.push(history.rows, demo::Plant::kStart - 48h);
  EXPECT_EQ(rig.stream().rows().dropped_for(Reason::kFuture), history.rows.header.dense().rows());
}

TEST_F(Messages, TagsAndExcludePickTheColumns) {
  Rig listed(*kernels, {"window=40m", "tags=[TT-201, FT-201, typo]"});
  listed.feed(history.rows);
  EXPECT_THAT(tags_of(listed.baseline()), ElementsAre("FT-201", "TT-201"));
  EXPECT_THAT(tags_of(listed.baseline(), v1::LearnedTag::EMPTY), ElementsAre("typo"));

  Rig excluding(*kernels, {"window=40m", "exclude=[TT-201, FT-201, typo]"});
  excluding.feed(history.rows);
  EXPECT_THAT(tags_of(excluding.baseline()), ElementsAre("JT-201", "LT-201", "PT-201"));
  EXPECT_THAT(excluding.baseline().warnings(), Contains(HasSubstr("typo")));
}

TEST_F(Messages, SinglePrecisionAndEvenStepsGiveTheSameEvents) {
  DenseMessage wide = rows_from(0, {"a", "b", "c", "d", "e"}, history.rows.values);
  const std::vector<float> narrow(wide.values.begin(), wide.values.end());
  wide.values.assign(narrow.begin(), narrow.end());
  rig.feed(wide);

  v1::Header header = wide.header;
  header.set_flush(true);
  header.mutable_dense()->set_type(v1::FLOAT32);
  header.mutable_dense()->clear_times_ns();
  header.mutable_dense()->set_step_ns(Duration{1min}.count());
  Rig other(*kernels, {"window=40m"});
  other.stream().push({header, std::as_bytes(std::span(narrow))});
  ASSERT_FALSE(rig.events().empty());
  EXPECT_EQ(as_json(other.stream().take_events()), as_json(rig.events()));
}

TEST_F(Messages, RandomBitsAsValuesNeverSpoilATrend) {
  std::mt19937_64 random(9);
  for (double& value : history.rows.values) {
    if (const std::uint64_t bits = random(); bits % 50 == 0) value = std::bit_cast<double>(bits);
  }
  rig.feed(history.rows);
  ASSERT_GT(rig.events().size(), 100);
  for (const v1::Event& event : rig.events()) EXPECT_TRUE(std::isfinite(event.trend().value())) << event.DebugString();
}

}  // namespace
}  // namespace millwatch::test
