#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using demo::Fault;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<std::string> kAlone{"stages=drift"};

class Drift : public DeviceTest {
 protected:
  std::vector<v1::Event> run(const DenseMessage& rows, std::vector<std::string> settings = {}) {
    settings.push_back(kAlone[0]);
    Rig rig(kernels(), settings);
    rig.feed(rows);
    return rig.events();
  }
};
ON_EACH_DEVICE(Drift);

TEST_P(Drift, FindsTheOperatingStates) {
  Rig rig(kernels());
  rig.feed(History({}, 14).rows);
  ASSERT_EQ(rig.baseline().states_size(), 3);
  for (const auto& state : rig.baseline().states()) EXPECT_TRUE(state.monitored());
  EXPECT_EQ(tags_of(rig.baseline()).size(), 40);
  EXPECT_THAT(rig.baseline().warnings(), IsEmpty());
}

TEST_P(Drift, GivesAStepInThePlantsUnitsAndClearsItUnderTheSameId) {
  History history({});
  history.alter("TT-203", [](double day, double value) { return day >= 18 && day < 21 ? value - 6 : value; });
  const auto events = run(history.rows);

  const auto raised = alarms_in(events);
  ASSERT_EQ(raised.size(), 1);
  const v1::Alarm& alarm = raised[0].alarm();
  EXPECT_EQ(alarm.id(), "mill/drift/TT-203");
  EXPECT_EQ(alarm.kind(), v1::Alarm::ABRUPT_CHANGE);
  EXPECT_NEAR(alarm.causes(0).change(), -6, 1);
  EXPECT_THAT(alarm.message(), HasSubstr("°C below its expected value"));

  const auto cleared = alarms_in(events, v1::Alarm::CLEARED);
  ASSERT_EQ(cleared.size(), 1);
  EXPECT_EQ(cleared[0].alarm().id(), alarm.id());
  EXPECT_FALSE(cleared[0].alarm().active());
  EXPECT_GT(time_of(cleared[0].time()), demo::Plant::kStart + 22 * 24h);
}

TEST_P(Drift, NamesASecondFaultWhileTheFirstStands) {
  History history({});
  history.alter("TT-203", [](double day, double value) { return day >= 18 ? value + 6 : value; });
  history.alter("PT-205", [](double day, double value) { return day >= 23 ? value + 0.4 : value; });
  const auto raised = alarms_in(run(history.rows));
  ASSERT_EQ(raised.size(), 2);
  EXPECT_EQ(raised[1].alarm().causes(0).name(), "PT-205");
}

TEST_P(Drift, FindsATagThatTurnsNoisy) {
  const History history({.fault = Fault::kNoise});
  const auto raised = alarms_in(run(history.rows));
  ASSERT_FALSE(raised.empty());
  EXPECT_EQ(raised[0].alarm().causes(0).name(), history.plant.guilty_tag());
  EXPECT_GT(time_of(raised[0].time()), history.fault_start);
}

TEST_P(Drift, IgnoresSpikes) {
  History history({});
  int row = 0;
  history.alter("FT-201", [&](double, double value) { return ++row % 700 == 0 ? -5000 : value; });
  EXPECT_THAT(alarms_in(run(history.rows)), IsEmpty());
}

TEST_P(Drift, ClearsANewStateWhenThePlantReturns) {
  History history({});
  const History other({.fault = Fault::kNewState});
  const std::size_t day = std::size_t{1440} * 40;
  std::copy_n(other.rows.values.begin() + 19 * day, 2 * day, history.rows.values.begin() + 19 * day);
  const auto events = run(history.rows);
  const auto raised = alarms_in(events);
  ASSERT_EQ(raised.size(), 2);
  EXPECT_EQ(raised[0].alarm().kind(), v1::Alarm::NEW_STATE);
  EXPECT_EQ(raised[0].alarm().causes_size(), 5);
  EXPECT_EQ(raised[1].alarm().kind(), v1::Alarm::NOT_MONITORING);
  EXPECT_THAT(raised[1].alarm().message(), HasSubstr("as the plant is in no known operating state"));
  EXPECT_EQ(alarms_in(events, v1::Alarm::CLEARED).size(), 2);

  const std::vector<double> coverage = trend(events, "coverage");
  EXPECT_GT(coverage.front(), 0.9);
  EXPECT_LT(std::ranges::min(coverage), 0.1);
  EXPECT_GT(coverage.back(), 0.9);
}

TEST_P(Drift, GivesTheClassicDissimilarityOfAKnownShift) {
  // Both tags run from 0 to 9 in every pane. The first then moves up by half its range.
  std::vector<double> values;
  for (int i = 0; i < 480; ++i) values.insert(values.end(), {i % 10 + (i >= 400 ? 4.5 : 0), i * 3 % 10 * 1.0});
  const auto events = run(rows_from(0, {"a", "b"}, values), {"window=40m", "baseline=320m"});
  const auto from_baseline = trend(events, "dissimilarity");
  EXPECT_NEAR(from_baseline.front(), 0, 1e-6);
  EXPECT_NEAR(from_baseline.back(), 0.5 / 2, 1e-6);
  EXPECT_NEAR(std::ranges::max(trend(events, "dissimilarity_previous")), 0.5 / 2 / 4, 1e-6);
}

TEST_P(Drift, GivesTheSameEventsHoweverTheMessagesAreCut) {
  const History history({.tags = 12, .fault = Fault::kStep}, 20);
  const auto whole = run(history.rows);
  ASSERT_FALSE(alarms_in(whole).empty());
  std::mt19937 random(1);
  for (const std::size_t longest : {3, 5000}) {
    Rig rig(kernels(), kAlone);
    for (std::size_t row = 0; row < history.rows.header.dense().rows();) {
      const std::size_t end = row + 1 + random() % longest;
      const DenseMessage part = slice(history.rows, std::exchange(row, end), end);
      rig.push(random() % 2 == 0 ? part : as_sparse(part));
    }
    rig.feed(slice(history.rows, 0, 0));
    EXPECT_EQ(as_json(rig.events()), as_json(whole));
  }
}

TEST_P(Drift, RaisesTheSameAlarmsWithAMillionAddedToATag) {
  for (const Fault fault : {Fault::kDrift, Fault::kStateDrift, Fault::kStep, Fault::kNewState}) {
    History history({.fault = fault});
    const auto plain = alarm_outline(run(history.rows));
    ASSERT_FALSE(plain.empty());
    history.alter(history.plant.guilty_tag(), [](double, double value) { return value + 1e6; });
    EXPECT_EQ(alarm_outline(run(history.rows)), plain);
  }
}

TEST_P(Drift, ContinuesFromASavedStateAsIfUnbroken) {
  const History history({.tags = 12, .fault = Fault::kStep}, 22);
  const auto unbroken = run(history.rows);
  // While waiting for the first rows, while learning, within a pane, and with an alarm standing.
  EXPECT_EQ(as_json(run_with_restarts(kernels(), history.rows, {5, 9000, 21001, 28000}, kAlone)), as_json(unbroken));
}

TEST_P(Drift, ContinuesOnTheCpuFromAStateSavedHere) {
  const History history({.fault = Fault::kStep}, 22);
  Rig here(kernels(), kAlone);
  here.push(slice(history.rows, 0, 21001));
  const auto cpu = backend("cpu")->open();
  Rig there(*cpu, kAlone);
  there.resume_from(here);
  there.feed(slice(history.rows, 21001, SIZE_MAX));
  EXPECT_EQ(alarm_outline(there.events()), alarm_outline(run(history.rows)));
}

TEST_P(Drift, RefusesAStateOfAnotherVersionOrCutShort) {
  Rig rig(kernels());
  std::string state = rig.stream().save();
  EXPECT_THROW(rig.stream().restore(state.substr(0, state.size() / 2)), InputError);
  state[1] = 99;
  EXPECT_THAT([&] { rig.stream().restore(state); }, testing::ThrowsMessage<InputError>(HasSubstr("version 99")));
}

TEST_P(Drift, WorksFromOneTagToTheMost) {
  for (const int tags : {1, 2, 3, 33, 2048}) {
    DenseMessage rows = noise(tags, 1600);
    for (int i = 1400; i < 1600; ++i) rows.values[i * tags] += 2.5;
    const auto raised = alarms_in(run(rows, {"window=80m"}));
    ASSERT_FALSE(raised.empty()) << tags;
    EXPECT_GT(time_of(raised[0].time()), TimePoint{1400min}) << tags;
    EXPECT_EQ(raised[0].alarm().causes(0).name(), "T0") << tags;
  }
}

TEST_P(Drift, KeepsLearningUntilABaselineWithGapsHasEnoughRows) {
  const DenseMessage rows = noise(4, 1000);
  Rig rig(kernels(), {"window=40m", "baseline=200m"});
  rig.feed(slice(rows, 0, 50));
  rig.feed(slice(rows, 300, 350));
  EXPECT_THAT(rig.stream().pipeline().shortfall(), HasSubstr("needs 4 windows, which is 160 rows"));
  rig.feed(slice(rows, 350, 1000));
  EXPECT_GE(rig.baseline().rows(), 160);
}

TEST_P(Drift, SaysSoWhileNothingCanBeLearned) {
  Rig rig(kernels(), {"window=40m", "baseline=200m"});
  rig.feed(rows_from(-200, {"T0"}, std::vector(200, 1.0)));
  ASSERT_EQ(alarms_in(rig.events()).size(), 1);
  EXPECT_EQ(rig.events()[0].alarm().kind(), v1::Alarm::NOT_MONITORING);
  EXPECT_THAT(rig.events()[0].alarm().message(), HasSubstr("no tag varies"));
  rig.feed(noise(4, 200));
  EXPECT_EQ(tags_of(rig.baseline()).size(), 4);
  EXPECT_EQ(alarms_in(rig.events(), v1::Alarm::CLEARED).size(), 1);
}

TEST_P(Drift, EndsTheBaselineAtItsDiskLimit) {
  Rig rig(kernels(), {"window=40m", "baseline_limit=16KiB"});
  rig.feed(noise(4, 400));
  EXPECT_THAT(rig.baseline().warnings(), Contains(HasSubstr("baseline_limit")));
}

}  // namespace
}  // namespace millwatch::test
