// Meters that come, go, are left out and are put back.
#include <gmock/gmock.h>

#include "tests/support/meter_alarms.hpp"

namespace millwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(MeterAlarms, MetersComeAndGo) {
  open({"max_meters=3"});
  MeterSamples()
      .add_hours("stays", 0, 9300, steady)
      .add_hours("goes", 0, 100, steady)
      .add_hours("comes", 0, 9300, [](int hour) { return hour < 5000 ? NAN : steady(hour); })
      .push_to(*rig);
  EXPECT_THAT(alarms(), ElementsAre("goes,silent,2025-01-11 03:00"));
  EXPECT_THAT(alarms_in(rig->events(), v1::Alarm::CLEARED).at(0).alarm().message(),
              HasSubstr("for a year, and is forgotten"));
  fleet_of(*rig);
  send("next", 9290, 9300);
  const v1::Fleet fleet = fleet_of(*rig);
  EXPECT_EQ(fleet.size(), 3);
  EXPECT_THAT(meter_in(fleet, "next").histogram().total(), testing::DoubleNear(100, 1e-3));
}

TEST_F(MeterAlarms, ExcludingAMeterEndsItsAlarms) {
  MeterSamples().add_hours("m", 0, 200, steady).add_hours("gone", 0, 100, steady).push_to(*rig);
  Rig next(meter_config({"exclude=[gone]"}), *kernels);
  next.resume_from(*rig);
  EXPECT_THAT(alarms_in(next.events(), v1::Alarm::CLEARED).at(0).alarm().message(),
              HasSubstr("gone is no longer watched"));
  EXPECT_EQ(fleet_of(next).size(), 1);
  EXPECT_THAT(fleet_of(next).meters(0).peers(), IsEmpty());
}

TEST_F(MeterAlarms, AMeterThatIsPutBackKeepsItsExcessAndItsTroublesButNotTheGap) {
  const auto send_days = [&](int first, int end) {
    MeterSamples()
        .add_hours("kept", 24 * first, 24 * end, steady)
        .add_hours("sound", 24 * first, 24 * end, wasteful)
        .add_hours("dead", 24 * first, 24 * end, [](int hour) { return hour < 24 * 50 ? steady(hour) : NAN; })
        .push_to(*rig);
  };
  send_days(0, 60);
  const double excess = meter_in(fleet_of(*rig), "sound").excess_kwh();
  ASSERT_GT(excess, 0);
  for (const auto& [day, days_away] : {std::pair(60, 0), {65, 2}}) {
    const std::size_t before = alarms().size();
    reload({"meters=[kept]"});
    if (days_away > 0) send_days(day, day + days_away);
    reload({});
    send_days(day + days_away, day + 5);
    ASSERT_EQ(alarms().size(), before + 1) << day;
    EXPECT_THAT(alarms().back(), HasSubstr("dead,silent"));
  }
  EXPECT_EQ(meter_in(fleet_of(*rig), "sound").excess_kwh(), excess);
}

TEST_F(MeterAlarms, NoMeterIsSilentForTheDaysThatAllWereLeftOut) {
  send("m", 0, 240);
  reload({"meters=[M]"});
  send("m", 240, 320);
  reload({});
  send("m", 320, 480);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(MeterAlarms, NorForABatchThatWasDroppedAfterTheOthersHadCome) {
  for (const int first : {0, 230}) {  // the latter has had no hour judged
    open({});
    MeterSamples().add_hours("other", 0, 240, steady).add_hours("m", first, 240, steady).push_to(*rig);
    MeterSamples().add_hours("other", 240, 264, steady).push_to(*rig);
    reload({"exclude=[m]"});
    MeterSamples().add_hours("m", 240, 264, steady).push_to(*rig);
    reload({});
    MeterSamples().add_hours("other", 264, 400, steady).add_hours("m", 264, 400, steady).push_to(*rig);
    EXPECT_THAT(alarms(), IsEmpty()) << first;
  }
}

TEST_F(MeterAlarms, AStrayReadingOfAMeterThatIsLeftOutExcusesNoLaterSilence) {
  MeterSamples().add_hours("other", 0, 240, steady).add_hours("m", 0, 240, steady).push_to(*rig);
  reload({"exclude=[m]"});
  MeterSamples().add_hours("m", 8000, 8001, steady).push_to(*rig);
  reload({});
  MeterSamples().add_hours("other", 240, 400, steady).add_hours("m", 240, 300, steady).push_to(*rig);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("m,silent")));
}

TEST_F(MeterAlarms, ADeadMeterThatWasLeftOutForAWhileIsStillForgotten) {
  MeterSamples().add_hours("m", 0, 240, steady).add_hours("dead", 0, 100, steady).push_to(*rig);
  reload({"exclude=[dead]"});
  send("m", 240, 1000);
  reload({});
  send("m", 1000, 9300);
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("dead,silent"), HasSubstr("dead,silent")));
  EXPECT_THAT(alarms_in(rig->events(), v1::Alarm::CLEARED).at(1).alarm().message(), HasSubstr("is forgotten"));
}

TEST_F(MeterAlarms, ANewMeterInheritsNothingFromAnExcludedOne) {
  MeterSamples().add_hours("old", 0, 24 * 50, wasteful).add_hours("m", 0, 24 * 50, steady).push_to(*rig);
  Rig next(meter_config({"exclude=[old]"}), *kernels);
  next.resume_from(*rig);
  MeterSamples().add_hours("m", 24 * 50, 24 * 440, steady).push_to(next);
  MeterSamples()
      .add_hours("m", 24 * 440, 24 * 450, steady)
      .add_hours("new", 24 * 440, 24 * 450, [](int hour) { return hour < 24 * 445 ? NAN : steady(hour); })
      .push_to(next);
  EXPECT_THAT(meter_alarms(next.events()), ElementsAre(HasSubstr("old,day_high")));
}

}  // namespace
}  // namespace millwatch::test
