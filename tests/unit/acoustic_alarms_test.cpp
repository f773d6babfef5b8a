// From located bursts to clusters and alarms.
#include <gmock/gmock.h>

#include <numeric>

#include "pipeline/acoustic/timeline.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using namespace acoustic;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using v1::Alarm;

const std::vector<Point> kSquare{{0, 0}, {0.5, 0}, {0.5, 0.5}, {0, 0.5}};
constexpr Point kCrack{0.2, 0.3};

/// Bursts without waveforms, so that hours of them take no time.
class Story {
 public:
  explicit Story(const std::vector<std::string>& settings = {}, unsigned seed = 1)
      : random(seed),
        config_(acoustic_config(kSquare, with_records(settings)).settings),
        timeline_(config_, {*kernels_, spools_, observer_}, results_) {}

  /// `tone` is the one bin of its spectrum.
  void burst(Point place, double amplitude = 60, int tone = 0) {
    Burst burst{.time = now, .rate = rate};
    for (int i = 0; i < 4; ++i) {
      const double sample = std::round(Surface{}.distance(place, kSquare[i]) / 5000 * rate);
      burst.channels.push_back({i + 1, now + 1ns * i, sample / rate * 1e9 - i, amplitude, 5, 5});
    }
    burst.channels[0].spectrum = {1, 1e7, 4, {0, 0, 0}};
    burst.channels[0].spectrum->values.at(tone) = 1;
    burst.screen(config_, 3);
    timeline_.add({burst});
  }
  Point around(Point centre, double scatter) {
    return {centre.x + scatter * normal_(random), centre.y + scatter * normal_(random)};
  }
  Point anywhere() { return {uniform_(random) / 2, uniform_(random) / 2}; }
  double amplitude(double b) { return 45 - 20 * std::log10(1 - uniform_(random)) / b; }

  /// Calls `act` at random times.
  template <class Act>
  void during(Duration span, double per_minute, Act act) {
    const TimePoint end = now + span;
    while ((now += std::chrono::round<Duration>(1min * -std::log(1 - uniform_(random)) / per_minute)) < end) act();
    timeline_.advance(now = end);
  }
  void wait(Duration span) {
    for (const TimePoint end = now + span; now < end;) timeline_.advance(now += 1min);
  }

  const std::vector<v1::Event>& events() {
    std::ranges::move(results_.events.take(), std::back_inserter(events_));
    return events_;
  }
  std::vector<Alarm> alarms(Alarm::Kind kind) {
    std::vector<Alarm> found;
    for (const v1::Event& event : events()) {
      if (event.alarm().kind() == kind) found.push_back(event.alarm());
    }
    return found;
  }
  v1::Cluster last_cluster() {
    return std::ranges::find_if(events().rbegin(), events_.rend(), &v1::Event::has_cluster)->cluster();
  }
  Timeline& timeline() { return timeline_; }

  TimePoint now{24h};
  double rate = 1e8;
  std::mt19937 random;

 private:
  static std::vector<std::string> with_records(std::vector<std::string> settings) {
    settings.insert(settings.begin(), {"records=true", "hop=1m"});
    return settings;
  }

  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
  AcousticConfig config_;
  std::unique_ptr<Kernels> kernels_ = cpu_backend()->open();
  MemorySpools spools_;
  StageObserver observer_;
  Results results_{"vessel"};
  Timeline timeline_;
  std::vector<v1::Event> events_;
};

MATCHER_P(Is, transition, "") { return arg.transition() == transition; }

TEST(Clusters, OneAlarmFollowsACrackAsItMovesUntilItIsQuiet) {
  Story story;
  const TimePoint start = story.now;
  const auto tip = [&] { return Point{0.1 + 0.01 * to_seconds(story.now - start) / 3600, 0.3}; };
  story.during(8h, 1, [&] { story.burst(story.around(tip(), 0.003)); });
  const Point last = tip();
  story.wait(3h);
  const std::vector<Alarm> alarms = story.alarms(Alarm::GROWING_CLUSTER);
  ASSERT_GT(alarms.size(), 4);
  for (const Alarm& alarm : alarms) EXPECT_EQ(alarm.id(), "vessel/cluster/1");
  EXPECT_EQ(std::ranges::count(alarms, Alarm::RAISED, &Alarm::transition), 1);
  EXPECT_EQ(std::ranges::count_if(alarms, &Alarm::worse), 1);
  EXPECT_NEAR(alarms.front().x(), 0.1, 0.005);
  EXPECT_NEAR(alarms.back().x(), last.x, 0.02);
  EXPECT_THAT(alarms.back(), Is(Alarm::CLEARED));
  EXPECT_THAT(alarms.back().message(), HasSubstr("has gone quiet"));
  EXPECT_EQ(trend(story.events(), "clusters").back(), 0);
}

TEST(Clusters, ABusySourceHidesNoSmallOneAndScatterMakesNoSecondAlarm) {
  Story story;
  story.during(30min, 40, [&] { story.burst(story.around(kCrack, 0.008)); });
  EXPECT_THAT(raised(story.events(), Alarm::GROWING_CLUSTER), SizeIs(1));
  story.during(10min, 3, [&] { story.burst(story.around({0.28, 0.3}, 0.002)); });
  ASSERT_THAT(raised(story.events(), Alarm::GROWING_CLUSTER), SizeIs(2));
  EXPECT_NEAR(raised(story.events(), Alarm::GROWING_CLUSTER)[1].alarm().x(), 0.28, 0.003);
}

TEST(Clusters, NoiseOfAnyDensityRaisesNoAlarmButACrackInItDoes) {
  for (const double per_minute : {30, 100, 400}) {
    Story story({"hop=5m"}, static_cast<unsigned>(per_minute));
    story.during(30min, per_minute, [&] { story.burst(story.anywhere()); });
    EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER), IsEmpty()) << per_minute;
    story.during(20min, per_minute,
                 [&] { story.burst(story.random() % 10 == 0 ? story.around(kCrack, 0.002) : story.anywhere()); });
    ASSERT_THAT(raised(story.events(), Alarm::GROWING_CLUSTER), SizeIs(1)) << per_minute;
    const Alarm alarm = story.alarms(Alarm::GROWING_CLUSTER)[0];
    EXPECT_LT(std::hypot(alarm.x() - kCrack.x, alarm.y() - kCrack.y), 0.01);
  }
}

TEST(Clusters, ASteadyTrickleIsNoGrowthUntilItDoubles) {
  Story story;
  const auto every = [&](Duration step, int bursts) {
    for (int i = 0; i < bursts; ++i, story.now += step) story.burst(story.around(kCrack, 0.002));
  };
  every(7min, 20);
  every(4min + 30s, 40);
  EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER), IsEmpty());
  every(1min, 30);
  EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER), ElementsAre(Is(Alarm::RAISED)));
}

TEST(Clusters, ASourceTakesOverTheAlarmOfANeighbourThatGoesQuiet) {
  Story story;
  const Point beside{kCrack.x + 0.035, kCrack.y};
  story.during(30min, 1, [&] { story.burst(story.around(kCrack, 0.001)); });
  story.during(3h, 3, [&] { story.burst(story.around(story.random() % 3 == 0 ? kCrack : beside, 0.001)); });
  EXPECT_THAT(raised(story.events(), Alarm::GROWING_CLUSTER), SizeIs(1));
  story.during(2h, 2, [&] { story.burst(story.around(beside, 0.001)); });
  const std::vector<v1::Event> alarms = raised(story.events(), Alarm::GROWING_CLUSTER);
  ASSERT_THAT(alarms, SizeIs(2));
  EXPECT_NEAR(alarms[1].alarm().x(), beside.x, 0.002);
}

TEST(Clusters, AnAlarmThatNoiseHasDrownedComesBack) {
  Story story({"hop=5m"});
  const auto crack = [&] { story.burst(story.around(kCrack, 0.001)); };
  story.during(3h, 0.4, crack);
  story.during(1h, 40, [&] { story.random() % 100 == 0 ? crack() : story.burst(story.around(kCrack, 0.09)); });
  EXPECT_FALSE(story.alarms(Alarm::GROWING_CLUSTER).back().active());
  story.during(4h, 0.4, crack);
  EXPECT_TRUE(story.alarms(Alarm::GROWING_CLUSTER).back().active());
}

TEST(Clusters, AnOutageIsNoSignThatASourceHasStopped) {
  for (const Duration outage : {1h, 50h}) {
    Story story;
    const auto crack = [&] { story.burst(story.around(kCrack, 0.001)); };
    const auto drop_out = [&] {
      story.timeline().note_gap({story.now, story.now + outage});
      story.timeline().advance(story.now += outage);
    };
    story.during(2h, 1, crack);
    drop_out();
    story.during(2h, 1, crack);
    EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER), testing::Not(testing::Contains(Is(Alarm::CLEARED))));
    EXPECT_THAT(raised(story.events(), Alarm::GROWING_CLUSTER), SizeIs(1));

    // A feed of snapshots still shows that it has.
    for (int i = 0; i < 10; ++i) {
      drop_out();
      story.timeline().advance(story.now += 16ms);
    }
    EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER).back(), Is(Alarm::CLEARED));
  }
}

TEST(Clusters, ASlowSourceHasTimeToShowAgainAfterOutages) {
  for (const int outages : {1, 2}) {
    Story story;
    const auto crack = [&] { story.burst(story.around(kCrack, 0.001)); };
    const auto creep = [&](int bursts) {
      for (; bursts > 0; --bursts, crack()) story.wait(10min);
    };
    story.during(1h, 1, crack);
    creep(18);
    for (int i = 0; i < outages; ++i, creep(1)) {
      story.timeline().note_gap({story.now, story.now + 3h});
      story.timeline().advance(story.now += 3h);
    }
    creep(30);
    EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER), ElementsAre(Is(Alarm::RAISED), Is(Alarm::CHANGED))) << outages;
  }
}

TEST(Clusters, TheLatticeOfALowSampleRateMakesNoClustersButACrackDoes) {
  for (const double rate : {142e3, 192e3, 500e3}) {
    Story story({"hop=10m"});
    story.rate = rate;
    story.during(1h, 50, [&] { story.burst(story.anywhere()); });
    EXPECT_THAT(story.alarms(Alarm::GROWING_CLUSTER), IsEmpty()) << rate;
    story.during(30min, 50, [&] { story.burst(story.around(kCrack, 0.002)); });
    EXPECT_THAT(raised(story.events(), Alarm::GROWING_CLUSTER), SizeIs(1)) << rate;
  }
}

TEST(Clusters, EventsAndSpectraBeyondTheLimitsAreCounted) {
  Story story({"max_events=100", "max_spectra=30", "list_members=true"});
  for (int i = 0; i < 400; ++i, story.now += 2s) story.burst(story.around(kCrack, 0.001), 60, i % 3 == 0 ? 1 : 2);
  story.timeline().flush();
  const v1::Cluster cluster = story.last_cluster();
  EXPECT_EQ(cluster.recent(), 400);
  EXPECT_THAT(cluster.members(), AllOf(SizeIs(100), testing::Each(testing::Gt(300))));
  EXPECT_THAT(cluster.families(), ElementsAre(20, 10));
  EXPECT_EQ(cluster.uncompared(), 70);
  EXPECT_EQ(cluster.member_families(99), 2);
  const std::vector<double> pushed_out = trend(story.events(), "unclustered");
  EXPECT_EQ(std::accumulate(pushed_out.begin(), pushed_out.end(), 0.0), 300);

  // A flood that pushes all of its events out of the window does not end its alarm.
  story.during(10min, 100, [&] { story.burst(story.anywhere()); });
  EXPECT_TRUE(story.alarms(Alarm::GROWING_CLUSTER).back().active());
  story.wait(1h);
  EXPECT_FALSE(story.alarms(Alarm::GROWING_CLUSTER).back().active());
}

TEST(EventRate, ChanceRaisesNoAlarmButASurgeDoes) {
  Story story({"hop=10s", "max_events=10"});
  const auto noise = [&] { story.burst(story.anywhere()); };
  story.during(48h, 3.3, noise);
  EXPECT_THAT(story.alarms(Alarm::EVENT_RATE), IsEmpty());
  story.during(5min, 30, noise);
  EXPECT_THAT(story.alarms(Alarm::EVENT_RATE), ElementsAre(Is(Alarm::RAISED)));
  story.during(5min, 3.3, noise);
  EXPECT_THAT(story.alarms(Alarm::EVENT_RATE), ElementsAre(Is(Alarm::RAISED), Is(Alarm::CLEARED)));
}

TEST(EventRate, NeitherTheStartNorAnOutageIsTakenForQuiet) {
  Story story({"max_events=10"});
  const auto noise = [&] { story.burst(story.anywhere()); };
  story.during(10min, 100, noise);
  story.timeline().note_gap({story.now, story.now + 22min});
  story.now += 22min;
  story.during(10min, 100, noise);
  EXPECT_THAT(story.alarms(Alarm::EVENT_RATE), IsEmpty());
}

TEST(EventRate, ASurgeWithinALongHopIsNotLost) {
  Story story({"hop=10m", "max_events=10"});
  const auto noise = [&] { story.burst(story.anywhere()); };
  story.during(42min, 1, noise);
  story.during(2min, 60, noise);
  story.during(8min, 1, noise);
  story.during(2min, 300, noise);
  story.during(8min, 1, noise);
  EXPECT_THAT(story.alarms(Alarm::EVENT_RATE), ElementsAre(Is(Alarm::RAISED)));
  story.during(10min, 1, noise);
  EXPECT_THAT(story.alarms(Alarm::EVENT_RATE), ElementsAre(Is(Alarm::RAISED), Is(Alarm::CLEARED)));
}

TEST(EventRate, SignsOfLifeTellAnOutageFromAQuietTime) {
  const auto kernels = cpu_backend()->open();
  const Sound sound = knock(kSquare, kCrack);
  enum Lull { kQuiet, kOutage, kOutageButForASignOfLife, kOutageButForARecord };
  for (const Lull lull : {kQuiet, kOutage, kOutageButForASignOfLife, kOutageButForARecord}) {
    Rig rig(acoustic_config({}, {"records=true"}), *kernels);
    for (Duration time{}; time < 45min; time += 2s) {
      const bool busy = time < 10min || time >= 40min;
      if (busy || (lull == kOutageButForARecord && time == 14min)) play(rig, sound, TimePoint{time});
      v1::Header header;
      header.mutable_waveforms()->add_times_ns((time + 1s).count());
      if (time % 30s == 0s && (busy || lull == kQuiet || (lull == kOutageButForASignOfLife && time == 14min)))
        rig.push(Message{header, {}});
    }
    EXPECT_THAT(raised(rig.events(), Alarm::EVENT_RATE), SizeIs(lull == kQuiet ? 1 : 0)) << lull;
  }
}

TEST(EventRate, SignsOfLifeThatHaveStoppedHideNoSurge) {
  const auto kernels = cpu_backend()->open();
  const Sound sound = knock(kSquare, kCrack);
  Rig rig(acoustic_config({}, {"records=true"}), *kernels);
  Duration time{};
  for (; time < 30s; time += 10s) {
    v1::Header header;
    header.mutable_waveforms()->add_times_ns(time.count());
    rig.push(Message{header, {}});
  }
  for (; time < 62min; time += time < 1h ? 150s : 1s) play(rig, sound, TimePoint{time});
  EXPECT_THAT(raised(rig.events(), Alarm::EVENT_RATE), SizeIs(1));
}

TEST(EventRate, SignsOfLifeThatHaveStoppedAreNotMissedForEver) {
  const auto kernels = cpu_backend()->open();
  const Sound sound = knock(kSquare, kCrack);
  Rig rig(acoustic_config({}, {"records=true"}), *kernels);
  for (Duration time{}; time < 5min; time += 30s) {
    v1::Header header;
    header.mutable_waveforms()->add_times_ns(time.count());
    rig.push(Message{header, {}});
  }
  for (int surge = 1; surge <= 5; ++surge) {
    for (Duration time{}; time < 2min; time += 1s) play(rig, sound, TimePoint{surge * 96h + time});
  }
  EXPECT_THAT(raised(rig.events(), Alarm::EVENT_RATE), SizeIs(3));
}

TEST(BValue, FallsWhenLargeEventsTakeOver) {
  for (const char* floor : {"b_floor=50", "b_events=100"}) {
    Story story({floor, "max_events=10"});
    story.during(1h, 1.5, [&] { story.burst(story.anywhere(), story.amplitude(1)); });
    EXPECT_THAT(trend(story.events(), "b_value"), IsEmpty());
    story.during(5h, 20, [&] { story.burst(story.anywhere(), story.amplitude(1)); });
    const std::vector<double> values = trend(story.events(), "b_value");
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0) / values.size(), 1, 0.06);
    EXPECT_THAT(story.alarms(Alarm::B_VALUE), IsEmpty());
    story.during(20min, 20, [&] { story.burst(story.anywhere(), story.amplitude(0.5)); });
    EXPECT_THAT(story.alarms(Alarm::B_VALUE), ElementsAre(Is(Alarm::RAISED)));
    story.during(2h, 20, [&] { story.burst(story.anywhere(), story.amplitude(1.2)); });
    EXPECT_THAT(story.alarms(Alarm::B_VALUE), ElementsAre(Is(Alarm::RAISED), Is(Alarm::CLEARED)));
  }
}

TEST(BValue, StandsOverAnOutage) {
  Story story({"b_floor=45", "max_events=10"});
  const auto large = [&] { story.burst(story.anywhere(), story.amplitude(0.4)); };
  story.during(20min, 20, large);
  story.timeline().note_gap({story.now, story.now + 5h});
  story.now += 5h;
  story.during(20min, 1, large);
  EXPECT_THAT(story.alarms(Alarm::B_VALUE), ElementsAre(Is(Alarm::RAISED)));
  story.wait(2h);
  EXPECT_THAT(story.alarms(Alarm::B_VALUE), ElementsAre(Is(Alarm::RAISED), Is(Alarm::CLEARED)));
}

TEST(BValue, OfOldEventsIsNotRaisedAgainByEachNewOne) {
  Story story({"b_floor=45", "max_events=10"});
  story.during(20min, 20, [&] { story.burst(story.anywhere(), story.amplitude(0.4)); });
  for (int day = 0; day < 3; ++day) {
    story.wait(24h);
    story.burst(story.anywhere(), 46);
  }
  EXPECT_THAT(story.alarms(Alarm::B_VALUE), ElementsAre(Is(Alarm::RAISED), Is(Alarm::CLEARED)));
}

TEST(Clusters, TheLastRecordsAreJudgedWhenNoMoreCome) {
  const auto kernels = cpu_backend()->open();
  for (const bool heartbeat : {false, true}) {
    Rig rig(acoustic_config(kSquare, {"records=true"}), *kernels);
    for (int i = 0; i < 12; ++i) play(rig, knock(kSquare, kCrack, 3000, i), TimePoint{i * 100ms});
    rig.tick(0s);
    rig.tick(9s);
    EXPECT_THAT(alarms_in(rig.events()), IsEmpty());
    const std::uint64_t revision = rig.stream().revision();
    v1::Header header;
    header.mutable_waveforms()->add_times_ns(Duration{11s}.count());
    heartbeat ? rig.push(Message{header, {}}) : rig.tick(10s);
    EXPECT_NE(rig.stream().revision(), revision);
    ASSERT_THAT(alarms_in(rig.events()), SizeIs(1));
    EXPECT_THAT(alarms_in(rig.events())[0].alarm().message(),
                AllOf(HasSubstr("12 in the last 1h"), HasSubstr("12 of 12 compared are alike")));
  }
}

}  // namespace
}  // namespace millwatch::test
