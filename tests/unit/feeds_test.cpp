// The parts of the plants' feeds that go by a clock, or take any text. tests/python has them with real servers.
#include "daemon/config/feeds.hpp"

#include <gmock/gmock.h>

#include <random>

#include "daemon/cluster/parts.hpp"
#include "daemon/feeds/influx/line_protocol.hpp"
#include "daemon/feeds/mqtt/held_values.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class Holding : public testing::Test {
 protected:
  void take(const std::string& tag, Duration time, double value) {
    held_.advance(TimePoint{time}, now_, out_);
    held_.hold({tag, TimePoint{time}, value}, "group/" + tag, now_, out_);
  }

  /// As "a@2=5", with the row.
  std::vector<std::string> repeated() {
    const Samples samples = std::exchange(out_, {});
    const v1::SparseSamples& sparse = samples.header.sparse();
    std::vector<std::string> texts(sparse.tag_size());
    for (int i = 0; i < sparse.tag_size(); ++i)
      texts[i] = fmt::format("{}@{}={}", sparse.tags(sparse.tag(i)), (Duration{sparse.times_ns(i)} + 30s) / 1min,
                             samples.values[i]);
    return texts;
  }

  mqtt::HeldValues held_{1min};
  Tick now_{TimePoint{10min}, 0s};
  Samples out_;
};

TEST_F(Holding, FillsTheRowsThatHavePassedAndPutsThemRightAfterALateSample) {
  take("a", 0min, 5);
  take("b", 3min, 1);
  EXPECT_THAT(repeated(), ElementsAre("a@1=5", "a@2=5"));
  take("a", 1min, 6);
  take("a", 0min, 7);
  EXPECT_THAT(repeated(), ElementsAre("a@2=6"));
  take("b", 3min, NAN);
  take("c", 4min, 0);
  EXPECT_THAT(repeated(), ElementsAre("a@3=6"));
  held_.forget("group/a");
  held_.forget("gro");
  take("d", 6min, 0);
  EXPECT_THAT(repeated(), ElementsAre("c@5=0"));
}

TEST_F(Holding, GoesOnByTheClockAndNotByOneThatIsAhead) {
  take("a", 7min, 5);
  take("wrong", 20h, 1);
  EXPECT_THAT(repeated(), IsEmpty());
  held_.advance({now_.wall, 2min}, out_);
  EXPECT_THAT(repeated(), ElementsAre("a@8=5", "wrong@7=1", "wrong@8=1"));
  now_.wall += 100h;
  take("b", 90h, 1);
  EXPECT_THAT(repeated(), IsEmpty());
}

TEST_F(Holding, FollowsALoneClockThatIsAheadUntilARightOneSpeaks) {
  take("ahead", 40min, 5);
  now_ = {now_.wall + 2min, 2min};
  held_.advance(now_, out_);
  EXPECT_THAT(repeated(), ElementsAre("ahead@41=5"));
  take("right", 12min, 1);
  take("right", 13min, 1);
  EXPECT_THAT(repeated(), ElementsAre("ahead@12=5"));
}

TEST_F(Holding, TheLastPayloadStandsThoughItsTimeIsOlder) {
  take("a", 10min, 5);
  now_.uptime += 1s;
  take("a", 1min, 6);
  held_.advance({now_.wall, 2min}, out_);
  EXPECT_THAT(repeated(), testing::Contains("a@11=6"));
}

TEST(LineProtocol, ReadsBackWhateverIsWrittenByItsRules) {
  std::mt19937 random(1);
  const auto name = [&] {
    std::string text = "n";
    for (int i = 0; i < 6; ++i) text += std::string_view(R"(ab ,="\#)")[random() % 8];
    return text;
  };
  const auto escaped = [](const std::string& text, std::string_view special) {
    std::string result;
    for (const char letter : text)
      result += (special.find(letter) != std::string_view::npos ? "\\" : "") + std::string(1, letter);
    return result;
  };
  for (int round = 0; round < 500; ++round) {
    const std::string measurement = name();
    const std::string id = name();
    const std::string field = name();
    const double value = std::ldexp(std::normal_distribution<>()(random), round - 250);
    const std::string line =
        fmt::format("{},id={} text=\"{}\",{}={} {}", escaped(measurement, ", \\"), escaped(id, ",= \\"),
                    escaped(name(), "\"\\"), escaped(field, ",= \\"), value, round);
    TagOwners owners(kInfluxTag, 1h);
    const influx::Lines lines = influx::read_lines(line, 1s, {}, TagPattern("{measurement}|{id}|{field}"), owners);
    ASSERT_THAT(lines.samples.values, ElementsAre(value)) << line;
    EXPECT_EQ(lines.samples.header.sparse().tags(0), fmt::format("{}|{}|{}", measurement, id, field));
    EXPECT_EQ(from_ns(lines.samples.header.sparse().times_ns(0)), TimePoint{round * 1s});
  }
}

TEST(Parts, AreJoinedThoughSomeComeTwiceOrLateAndAWholeIsNeverFinished) {
  v1::cluster::Write whole;
  whole.set_body(std::string(2 * cluster::kPartBytes, 'x'));
  std::vector<v1::cluster::Part> parts;
  for (const int number : {1, 2}) cluster::in_parts(whole, 7, number, [&](const auto& part) { parts.push_back(part); });
  ASSERT_EQ(parts.size(), 6);
  cluster::Joiner joiner;
  std::vector<std::string> joined;
  for (const int i : {0, 1, 3, 3, 2, 4, 3, 5, 5, 0}) {
    if (const auto bytes = joiner.add(parts[i])) joined.push_back(*bytes);
  }
  EXPECT_TRUE(joined == std::vector{whole.SerializeAsString()});
}

TEST(LostSource, IsOneAlarmThatOutlastsARestartAndLapsesOnceNoFeedSpeaksOfIt) {
  const auto kernels = backend("cpu")->open();
  const auto say = [](Rig& rig, const std::string& name, const std::string& trouble, Duration time) {
    v1::Header header;
    header.mutable_link()->set_name(name);
    header.mutable_link()->set_trouble(trouble);
    rig.push(Message{header, {}, demo::Plant::kStart + time});
    rig.tick(time);
  };
  Rig first(*kernels, {"silent_after=0s"});
  say(first, "plc", "", 0s);
  EXPECT_THAT(first.events(), IsEmpty());
  say(first, "plc", "no answer", 1s);
  say(first, "removed", "no answer", 1s);
  Rig rig(*kernels, {"silent_after=0s"});
  rig.resume_from(first);
  say(rig, "plc", "still no answer", 4min);
  say(rig, "plc", "still no answer", 8min);
  say(rig, "plc", "", 9min + 1s);
  std::vector<std::string> messages;
  for (const v1::Event& event : rig.events()) messages.push_back(event.alarm().message());
  EXPECT_THAT(messages, ElementsAre("No data comes from plc: no answer", "No data comes from removed: no answer",
                                    "Its feed no longer reports on removed", "plc is back after 9m"));
  EXPECT_THROW(say(rig, "", "no answer", 10min), Refused);
}

}  // namespace
}  // namespace millwatch::test
