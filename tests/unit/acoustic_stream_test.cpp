// From waveforms to bursts: what is located, and what is flagged.
#include <gmock/gmock.h>

#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using acoustic::Point;
using demo::Vessel;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::ThrowsMessage;
using v1::Burst;

const std::vector<Point> kSquare{{0.1, 0.1}, {0.7, 0.1}, {0.7, 0.7}, {0.1, 0.7}};
const std::vector<Point> kSix{{0.1, 0.1}, {0.7, 0.1}, {0.7, 0.7}, {0.1, 0.7}, {0.4, 0}, {0.4, 0.8}};
constexpr Point kSource{0.3, 0.45};
constexpr TimePoint kNoon{12h};

MATCHER_P(IsAt, point, "") { return arg.located() && std::hypot(arg.x() - point.x, arg.y() - point.y) < 0.004; }
MATCHER_P(Has, flag, "") { return std::ranges::count(arg.flags(), flag) == 1; }
MATCHER(IsUnplaced, "") { return !arg.located() && arg.x() == 0 && arg.y() == 0; }

Sound quiet(int channels, int length, unsigned seed = 9) { return crackle(channels, length, 0, seed); }

class AcousticStream : public DeviceTest {
 protected:
  std::vector<Burst> hear(const std::vector<Point>& sensors, const Sound& sound,
                          const std::vector<std::string>& settings = {"records=true"}) {
    Rig rig(acoustic_config(sensors, settings), kernels());
    play(rig, sound);
    rig.flush();
    return bursts_in(rig.events());
  }
};

TEST_P(AcousticStream, ARecordingGivesTheSameEventsHoweverItIsCutOrRestarted) {
  Vessel vessel({.scattered = 2, .rubbing = 0, .crack_from = -24h, .samples = 9001});
  Sound sound = record_of(vessel, vessel.next());
  for (int i = 0; i < 59; ++i) sound.append(record_of(vessel, vessel.next()));
  for (const char* high_pass : {"lockout=1ms", "high_pass=50kHz"}) {
    const StreamConfig config =
        vessel_config({"records=false", "hop=30ms", "list_hits=true", "list_members=true", high_pass});
    const auto run = [&](int most, bool restarts) {
      auto rig = std::make_unique<Rig>(config, kernels());
      std::mt19937 random(most);
      for (int at = 0, step = 0; at < sound.length; at += step) {
        step = 1 + static_cast<int>(random() % most);
        play(*rig, sound.part(at, at + step), kNoon + at * 500ns);
        if (!restarts) continue;
        auto next = std::make_unique<Rig>(config, kernels());
        next->resume_from(*rig);
        rig = std::move(next);
      }
      rig->flush();
      return rig->events();
    };
    const std::vector<v1::Event> whole = run(INT_MAX, false);
    EXPECT_THAT(bursts_in(whole), SizeIs(60));
    EXPECT_GT(std::ranges::count_if(bursts_in(whole), &Burst::located), 45);
    EXPECT_THAT(raised(whole, v1::Alarm::GROWING_CLUSTER), SizeIs(1));
    EXPECT_TRUE(as_json(run(700, false)) == as_json(whole));
    EXPECT_TRUE(as_json(run(40'000, true)) == as_json(whole));
  }
}

TEST_P(AcousticStream, RecordsGiveTheSameEventsHoweverTheyAreBatched) {
  const auto run = [&](int batch) {
    Vessel vessel({.crack_from = -24h});
    Rig rig(vessel_config({"list_hits=true", "lateness=1m"}), kernels());
    for (int done = 0; done < 120; done += batch) {
      std::vector<Vessel::Source> sources;
      std::vector<std::int16_t> samples;
      for (int i = done; i < done + batch; ++i) {
        vessel.record(sources.emplace_back(vessel.next()), samples);
        sources.back().time += (i % 17 == 5 ? -30s : 0s) + (i > 70 ? 300s : 0s);
      }
      rig.push(Message{vessel.header(sources), std::as_bytes(std::span(samples))});
    }
    rig.flush();
    EXPECT_THAT(bursts_in(rig.events()), SizeIs(120));
    return as_json(rig.events());
  };
  EXPECT_TRUE(run(1) == run(40));
}

TEST_P(AcousticStream, RecordsOfSingleHitsAreJoinedInAnyOrder) {
  Rig rig(acoustic_config(kSquare, {"records=true", "list_hits=true"}), kernels());
  const auto send = [&](Sound sound, int channel, TimePoint time) {
    const int skipped = 100 * channel;
    sound = Sound{1, sound.length, sound.rate, {sound.trace(channel - 1).begin(), sound.trace(channel - 1).end()}}.part(
        skipped, INT_MAX);
    v1::Header header = sound.header(time + skipped * 500ns);
    header.mutable_waveforms()->add_channel_numbers(channel);
    rig.push(Message{header, sound.frame()});
  };
  for (const int channel : {3, 1, 4, 2}) {
    send(knock(kSquare, {0.6, 0.2}), channel, kNoon + 5ms);
    send(knock(kSquare, kSource), channel, kNoon);
  }
  send(knock(kSquare, kSource), 2, kNoon + 50ms);
  EXPECT_THAT(bursts_in(rig.events()), IsEmpty());
  rig.flush();
  EXPECT_THAT(bursts_in(rig.events()), ElementsAre(IsAt(kSource), IsAt(Point{0.6, 0.2})));
  std::vector<std::uint64_t> owners;
  for (const v1::Event& event : rig.events()) {
    if (event.has_hit()) owners.push_back(event.hit().burst());
  }
  EXPECT_THAT(owners, ElementsAre(1, 1, 1, 1, 2, 2, 2, 2, 0));
}

TEST_P(AcousticStream, ALargerBurstLaterInTheRecordDoesNotStealThePicks) {
  Sound sound = knock(kSquare, kSource, 300);
  sound.append(knock(kSquare, {0.6, 0.2}, 9000, 2));
  EXPECT_THAT(hear(kSquare, sound, {"lockout=0s"}), ElementsAre(IsAt(kSource), IsAt(Point{0.6, 0.2})));
}

TEST_P(AcousticStream, TheThresholdFollowsTheNoise) {
  // It begins with a burst, which must not be taken for the noise for long.
  Sound sound = knock(kSquare, kSource, 20'000).part(1200, INT_MAX);
  sound.append(quiet(4, 220'000));
  sound.append(knock(kSquare, kSource, 200));
  EXPECT_THAT(hear(kSquare, sound, {}), ElementsAre(IsAt(kSource)));

  Rig rig(acoustic_config({}, {"hop=1s"}), kernels());
  Sound hiss = quiet(1, 100'000);
  hiss.rate = 1e5;
  play(rig, hiss);
  for (std::int16_t& sample : hiss.samples) sample = static_cast<std::int16_t>(40 + 10 * (sample - 40));
  for (int second = 0; second < 4; ++second) play(rig, hiss);
  EXPECT_NEAR(trend(rig.events(), "noise").back() - trend(rig.events(), "noise").front(), 20, 0.5);
  EXPECT_LT(trend(rig.events(), "hit_rate").back(), 15);
}

TEST_P(AcousticStream, AnAmplifierThatSettlesLeavesNoOffset) {
  Sound sound = quiet(4, 2'300'000);
  for (int channel = 0; channel < 4; ++channel) {
    for (int i = 0; std::int16_t& sample : sound.trace(channel))
      sample = static_cast<std::int16_t>(sample + 2000 * std::exp(-i++ / 1e4));
  }
  sound.append(knock(kSquare, kSource, 200));
  EXPECT_THAT(hear(kSquare, sound, {}), ElementsAre(IsUnplaced(), IsAt(kSource)));
}

TEST_P(AcousticStream, TheOffsetDoesNotChaseASlowVibration) {
  for (const double hertz : {0.7, 2.0, 5.0, 13.0}) {
    Sound sound = quiet(1, 600'000);
    sound.rate = 1e5;
    for (int i = 0; std::int16_t& sample : sound.samples)
      sample = static_cast<std::int16_t>(sample + 100 * std::sin(2 * std::numbers::pi * hertz * i++ / sound.rate));
    EXPECT_THAT(hear({}, sound, {"threshold=150"}), IsEmpty()) << hertz;
  }
}

TEST_P(AcousticStream, NoiseAtTheThresholdAndSpikesRaiseNoAlarm) {
  Rig rig(acoustic_config(kSquare, {"noise_factor=4.2", "hop=50ms"}), kernels());
  Sound sound = quiet(4, 2'000'000);
  for (int i = 5000; i < sound.length; i += 9000) sound.trace(0)[i] = 3000;
  play(rig, sound);
  EXPECT_GT(trend(rig.events(), "hit_rate").back(), 300);
  EXPECT_THAT(alarms_in(rig.events()), IsEmpty());
}

TEST_P(AcousticStream, ASensorThatMissesOnlyWeakBurstsIsNotDeaf) {
  Rig rig(acoustic_config(kSquare, {"records=true", "min_growth=999"}), kernels());
  Sound sound = knock(kSquare, {0.2, 0.55}, 200);
  std::ranges::copy(quiet(1, 4096).samples, sound.trace(3).begin());
  for (int i = 0; i < 40; ++i) play(rig, sound);
  EXPECT_EQ(std::ranges::count_if(bursts_in(rig.events()), &Burst::located), 40);
  EXPECT_THAT(alarms_in(rig.events()), IsEmpty());
}

TEST_P(AcousticStream, ACrackWithALatePickIsFoundAmongMisfits) {
  Rig rig(acoustic_config(kSix, {"records=true"}), kernels());
  std::vector<Point> heard_at = kSix;
  heard_at[1].x += 0.3;
  const Sound crack = knock(heard_at, kSource);
  const Sound misfit = knock({{0, 0}, {2, 0}, {0.1, 0}, {3, 0}, {1, 0}, {4, 0}}, {0, 0});
  for (int i = 0; i < 200; ++i) play(rig, i % 7 == 6 ? crack : misfit);
  EXPECT_THAT(raised(rig.events(), v1::Alarm::GROWING_CLUSTER), SizeIs(1));
}

TEST_P(AcousticStream, ARecordGrowsToHoldTheFurthestSensorsHit) {
  const std::vector<Point> pipe{{0, 0}, {5, 0}};
  for (const double x : {0.3, 1.4, 2.5})
    EXPECT_THAT(hear(pipe, knock(pipe, {x, 0}), {"geometry=line", "record_samples=1024", "filter_ratio=1.5"}),
                ElementsAre(IsAt(Point{x, 0})));
}

TEST_P(AcousticStream, DeafSensorsRaiseAnAlarmInEveryKindOfFeed) {
  for (const std::string feed : {"records", "hits", "recording"}) {
    Rig rig(acoustic_config(kSquare, {feed == "recording" ? "hop=20ms" : "records=true", "min_growth=999"}), kernels());
    TimePoint time = kNoon;
    const auto knocks = [&](int count, int hearing) {
      Sound sound = knock(kSquare, {0.2, 0.55});
      for (int deaf = hearing; deaf < 4; ++deaf) std::ranges::copy(quiet(1, 4096).samples, sound.trace(deaf).begin());
      for (int i = 0; i < count; ++i, time += feed == "recording" ? Duration{2048us} : 1s) {
        if (feed != "hits") play(rig, sound, time);
        for (int trace = 0; feed == "hits" && trace < hearing; ++trace) {
          const Sound one{1, sound.length, sound.rate, {sound.trace(trace).begin(), sound.trace(trace).end()}};
          v1::Header header = one.header(time);
          header.mutable_waveforms()->add_channel_numbers(trace + 1);
          rig.push(Message{header, one.frame()});
        }
      }
    };
    SCOPED_TRACE(feed);
    knocks(40, 3);
    ASSERT_THAT(alarms_in(rig.events()), SizeIs(1));
    EXPECT_THAT(alarms_in(rig.events())[0].alarm().message(), HasSubstr("Channel 4 has missed"));
    knocks(120, 2);
    ASSERT_THAT(alarms_in(rig.events()), SizeIs(2));
    EXPECT_THAT(alarms_in(rig.events())[1].alarm().message(), HasSubstr("only 1 and 2"));
    EXPECT_EQ(std::ranges::count(bursts_in(rig.events()).back().flags(), Burst::FEW_CHANNELS), feed == "records");
    EXPECT_THAT(alarms_in(rig.events(), v1::Alarm::CLEARED), IsEmpty());
    knocks(70, 4);
    EXPECT_THAT(alarms_in(rig.events(), v1::Alarm::CLEARED), SizeIs(2));
  }
}

TEST_P(AcousticStream, ExcludingADeadChannelEndsItsAlarmForGood) {
  Sound sound = knock(kSix, kSource);
  std::ranges::fill(sound.trace(3), 0);
  Rig before(acoustic_config(kSix, {"records=true", "min_growth=99"}), kernels());
  for (int i = 0; i < 17; ++i) play(before, sound);
  Rig after(acoustic_config(kSix, {"records=true", "min_growth=99", "exclude=[4]"}), kernels());
  after.resume_from(before);
  after.stream().pipeline().follow_settings();
  for (int i = 0; i < 17; ++i) play(after, sound);
  EXPECT_THAT(alarms_in(after.events()), SizeIs(1));
  EXPECT_THAT(alarms_in(after.events(), v1::Alarm::CLEARED), SizeIs(1));
}

TEST_P(AcousticStream, ExcludingAChannelEndsTheLimitOnItsNoise) {
  const std::string limit = "limits={noise/channel-4: above -100}";
  Rig before(acoustic_config(kSix, {"records=true", limit}), kernels());
  play(before, knock(kSix, kSource));
  before.flush();
  for (const bool excluded : {false, true}) {
    Rig after(acoustic_config(kSix, {"records=true", limit, excluded ? "exclude=[4]" : "exclude=[5]"}), kernels());
    after.resume_from(before);
    EXPECT_THAT(alarms_in(after.events()), SizeIs(1));
    EXPECT_THAT(alarms_in(after.events(), v1::Alarm::CLEARED), SizeIs(excluded ? 1 : 0));
  }
}

TEST_P(AcousticStream, AmplitudesOfAnotherFloorOrScaleMakeNoBValue) {
  const auto config = [](const std::string& change) {
    return acoustic_config(kSix, {"records=true", "b_events=20", "b_floor=30", change});
  };
  Rig before(config("b_floor=30"), kernels());
  for (int i = 0; i < 20; ++i) play(before, knock(kSix, kSource));
  before.flush();
  const std::size_t points = trend(before.events(), "b_value").size();
  for (const auto& [change, more] :
       {std::pair("b_limit=0.6", true), {"b_floor=20", false}, {"volts_per_count=10uV", false}}) {
    Rig after(config(change), kernels());
    after.resume_from(before);
    play(after, knock(kSix, kSource));
    after.flush();
    EXPECT_EQ(trend(after.events(), "b_value").size() > points, more) << change;
  }
}

TEST_P(AcousticStream, FaultyChannelsAreFlagged) {
  for (const std::string records : {"records=true", "records=false"}) {
    SCOPED_TRACE(records);
    EXPECT_THAT(hear(kSquare, knock(kSquare, kSource, 90'000), {records}),
                ElementsAre(AllOf(IsAt(kSource), Has(Burst::CLIPPED))));
    Sound sound = knock(kSquare, kSource);
    std::ranges::fill(sound.trace(1), 17);
    EXPECT_THAT(hear(kSquare, sound, {records}),
                ElementsAre(AllOf(IsAt(kSource), Has(Burst::DEAD_CHANNEL), Has(Burst::UNCHECKED))));
    std::ranges::fill(sound.trace(2), 32767);
    for (const Burst& burst : hear(kSquare, sound, {records, "offset_samples=0", "threshold=100"}))
      EXPECT_THAT(burst, AllOf(IsUnplaced(), Has(Burst::DEAD_CHANNEL)));
  }
}

TEST_P(AcousticStream, OneBadPickIsDroppedOnlyIfEnoughAreLeft) {
  std::vector<Point> heard_at = kSix;
  heard_at[1].x += 0.3;
  const std::vector<Burst> bursts = hear(kSix, knock(heard_at, kSource));
  ASSERT_THAT(bursts, ElementsAre(AllOf(IsAt(kSource), Has(Burst::PICK_DROPPED))));
  EXPECT_THAT(bursts[0].dropped_channels(), ElementsAre(2));
  heard_at.resize(4);
  EXPECT_THAT(hear(kSquare, knock(heard_at, kSource)), ElementsAre(AllOf(IsUnplaced(), Has(Burst::MISFIT))));
}

TEST_P(AcousticStream, AChannelThatStaysAwayRaisesAnAlarmUntilItIsBack) {
  Rig rig(acoustic_config(kSquare, {"hop=100ms"}), kernels());
  Sound sound = quiet(3, 1'500'000);
  sound.append(knock({kSquare[0], kSquare[1], kSquare[3]}, kSource));
  v1::Header header = sound.header();
  for (const int channel : {1, 2, 4}) header.mutable_waveforms()->add_channel_numbers(channel);
  rig.push(Message{header, sound.frame()});
  rig.flush();
  EXPECT_THAT(bursts_in(rig.events()), ElementsAre(AllOf(IsAt(kSource), Has(Burst::MISSING_CHANNEL))));
  ASSERT_THAT(alarms_in(rig.events()), SizeIs(1));
  EXPECT_EQ(raised(rig.events(), v1::Alarm::CHANNEL_LOST).at(0).alarm().id(), "vessel/channel/3");
  play(rig, quiet(4, 500'000));
  EXPECT_THAT(alarms_in(rig.events(), v1::Alarm::CLEARED), SizeIs(1));
}

TEST_P(AcousticStream, AGapAnywhereNeverGivesAWrongPosition) {
  Sound sound = quiet(4, 2000);
  sound.append(knock(kSquare, kSource));
  sound.append(quiet(4, 9000));
  int flagged = 0;
  for (int at = 2600; at < 3600; at += 23) {
    for (const int lost : {3, 60}) {
      Rig rig(acoustic_config(kSquare, {"threshold=35", "offset_samples=16"}), kernels());
      play(rig, sound.part(0, at), kNoon);
      play(rig, sound.part(at + lost, INT_MAX), kNoon + (at + lost) * 500ns);
      rig.flush();
      for (const Burst& burst : bursts_in(rig.events())) {
        EXPECT_THAT(burst, testing::AnyOf(IsAt(kSource), AllOf(IsUnplaced(), Has(Burst::GAP)))) << at;
        flagged += burst.located() ? 0 : 1;
      }
      EXPECT_THAT(trend(rig.events(), "gaps"), ElementsAre(1));
    }
  }
  EXPECT_GT(flagged, 60);
}

TEST_P(AcousticStream, SensorsInARowCannotPlaceWhatIsBesideThem) {
  const std::vector<Point> row{{0, 0}, {0.4, 0}, {0.9, 0}};
  EXPECT_THAT([&] { acoustic_config(row); }, ThrowsMessage<InputError>(HasSubstr("use geometry: line")));
  const std::vector<std::string> line{"records=true", "geometry=line"};
  EXPECT_THAT(hear(row, knock(row, {0.55, 0}), line), ElementsAre(IsAt(Point{0.55, 0})));
  EXPECT_THAT(hear(row, knock(row, {1.2, 0}), line), ElementsAre(AllOf(IsUnplaced(), Has(Burst::OUTSIDE))));
  EXPECT_THAT(hear(row, knock(row, {0.5, 0.2}), line), ElementsAre(AllOf(IsUnplaced(), Has(Burst::MISFIT))));

  const std::vector<Point> cross{{0, 0}, {0.4, 0}, {0.9, 0}, {0.4, 0.5}};
  Sound sound = knock(cross, {0.5, 0.15});
  std::ranges::fill(sound.trace(3), 0);
  EXPECT_THAT(hear(cross, sound), ElementsAre(AllOf(IsUnplaced(), Has(Burst::AMBIGUOUS))));
}

TEST_P(AcousticStream, CrossedCablesRaiseAnAlarmAndPlaceNothing) {
  for (const std::string_view order : {"02135467", "45670123", "32107654"}) {
    std::vector<Point> table;
    table.reserve(order.size());
    for (const char sensor : order) table.push_back(Vessel::sensor(sensor - '0'));
    Rig rig(acoustic_config(table, {"records=true", "geometry=cylinder", "radius=0.5"}), kernels());
    Vessel vessel({.rubbing = 0});
    for (int i = 0; i < 110; ++i) play(rig, record_of(vessel, vessel.next()));
    EXPECT_EQ(std::ranges::count_if(bursts_in(rig.events()), &Burst::located), 0) << order;
    ASSERT_THAT(alarms_in(rig.events()), SizeIs(1));
    EXPECT_THAT(alarms_in(rig.events())[0].alarm().message(), HasSubstr("fit no position"));
  }
}

TEST_P(AcousticStream, InterleavedAndExcludedChannelsAreRearranged) {
  std::vector<Point> five = kSquare;
  five.insert(five.begin() + 1, Point{5, 0});
  Sound sound = knock(five, kSource);
  std::vector<float> samples(sound.samples.size());
  for (int i = 0; i < sound.length * 5; ++i) samples[i] = i % 5 == 1 ? NAN : 1e-6F * sound.trace(i % 5)[i / 5];
  v1::Header header = sound.header();
  header.mutable_waveforms()->set_type(v1::FLOAT32);
  header.mutable_waveforms()->set_interleaved(true);
  for (const int channel : {1, 9, 2, 3, 4}) header.mutable_waveforms()->add_channel_numbers(channel);
  Rig rig(acoustic_config(kSquare, {"records=true", "exclude=[9]", "threshold=40dB"}), kernels());
  rig.push(Message{header, std::as_bytes(std::span(samples))});
  ASSERT_THAT(bursts_in(rig.events()), ElementsAre(IsAt(kSource)));
  EXPECT_NEAR(bursts_in(rig.events())[0].amplitude_db(), 66.4, 0.5);
}

ON_EACH_DEVICE(AcousticStream);

TEST_P(AcousticStream, ABriefCheckpointLacksTheSpectraAndKeepsTheAlarms) {
  const StreamConfig config = acoustic_config(kSquare, {"records=true"});
  const auto knock_on = [&](Rig& rig, int first, int last) {
    for (int i = first; i < last; ++i) play(rig, knock(kSquare, kSource, 3000, i), kNoon + 2s * i);
    rig.flush();
  };
  Rig whole(config, kernels());
  knock_on(whole, 0, 60);
  ASSERT_THAT(alarms_in(whole.events()), SizeIs(1));
  const std::string brief = whole.stream().save(true);
  EXPECT_LT(brief.size(), whole.stream().save().size() / 4);

  Rig resumed(config, kernels());
  resumed.stream().restore(brief);
  const auto said = std::ssize(whole.events());
  knock_on(whole, 60, 300);
  knock_on(resumed, 60, 300);
  const auto expected = alarm_outline({whole.events().begin() + said, whole.events().end()});
  EXPECT_THAT(expected, testing::Not(IsEmpty()));
  EXPECT_EQ(alarm_outline(resumed.events()), expected);
}

}  // namespace
}  // namespace millwatch::test
