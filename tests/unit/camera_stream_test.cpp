#include <gmock/gmock.h>

#include "daemon/demo/crystalliser.hpp"
#include "millwatch/v1/views.pb.h"
#include "tests/support/environment.hpp"
#include "tests/support/pictures.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using v1::Action;

constexpr int kWidth = 320;
constexpr int kHeight = 240;

std::vector<Picture> film(int frames, demo::CrystalliserOptions options = {}) {
  options.width = kWidth;
  options.height = kHeight;
  options.crystals = std::min(options.crystals, 5.0);
  demo::Crystalliser crystalliser(options);
  std::vector<Picture> pictures(frames);
  std::ranges::generate(pictures, [&] { return crystalliser.next(); });
  return pictures;
}

/// As a lamp or an exposure would change it.
Picture relit(Picture picture, double gain) {
  for (std::byte& grey : picture.pixels)
    grey = static_cast<std::byte>(std::min(255L, std::lround(gain * static_cast<int>(grey))));
  return picture;
}

void show(Rig& rig, const Picture& picture, std::optional<Duration> time = std::nullopt) {
  v1::Header header = picture.header();
  if (time) header.mutable_images()->add_times_ns(time->count());
  rig.push(Message{header, picture.pixels, TimePoint{}});
}

void show(Rig& rig, std::span<const Picture> pictures) {
  for (const Picture& picture : pictures) show(rig, picture);
}

/// "SECOND KIND TRANSITION".
std::vector<std::string> story(const Rig& rig) {
  std::vector<std::string> lines;
  for (const v1::Event& event : rig.events()) {
    if (!event.has_alarm()) continue;
    lines.push_back(fmt::format("{} {} {}", event.time().seconds(), v1::Alarm::Kind_Name(event.alarm().kind()),
                                v1::Alarm::Transition_Name(event.alarm().transition())));
  }
  return lines;
}

auto at_some_time(const std::string& what) { return testing::EndsWith(what); }

std::vector<v1::Frame> frames_in(const Rig& rig) {
  std::vector<v1::Frame> frames;
  for (const v1::Event& event : rig.events()) {
    if (event.has_frame()) frames.push_back(event.frame());
  }
  return frames;
}

class CameraStream : public DeviceTest {
 protected:
  /// It learns from 240 frames, and pools 40.
  Rig rig_with(std::vector<std::string> assignments = {}) {
    assignments.insert(assignments.begin(), {"hop=10s", "window=40s", "baseline=4m"});
    return {camera_config(assignments), kernels()};
  }
};

TEST_P(CameraStream, MeasuringTheMessagesThatWaitChangesNothing) {
  // Some hold many frames, and the others may have another size or be unusable.
  const std::vector<Picture> pictures = film(170);
  std::deque<std::pair<v1::Header, std::vector<std::byte>>> sent;
  for (std::size_t next = 0; next < pictures.size();) {
    auto& [header, pixels] = sent.emplace_back(pictures[next].header(), std::vector<std::byte>());
    header.mutable_images()->set_count(sent.size() == 9 ? 140 : 1);
    for (std::uint32_t i = 0; i < header.images().count(); ++i)
      std::ranges::copy(pictures[next++].pixels, std::back_inserter(pixels));
    if (sent.size() == 15) pixels.pop_back();
    if (sent.size() != 20) continue;
    header.mutable_images()->set_height(kHeight / 2);
    pixels.resize(pixels.size() / 2);
  }
  std::vector<Message> messages;
  messages.reserve(sent.size());
  for (const auto& [header, pixels] : sent) messages.push_back({header, pixels});

  const auto events_with = [&](std::size_t ahead) {
    Rig rig = rig_with({"method=classic", "particles=sizes"});
    for (std::span rest = messages; !rest.empty(); rest = rest.subspan(1)) {
      const Message message{rest[0].header, rest[0].frame, {}, rest.subspan(1, std::min(ahead, rest.size() - 1))};
      if (&rest[0] == &messages[14]) {
        EXPECT_THROW(rig.push(message), Refused);
      } else {
        rig.push(message);
      }
    }
    EXPECT_THAT(frames_in(rig), SizeIs(169));
    EXPECT_EQ(rig.stream().view({}).picture().time().seconds(), 168);
    return as_json(rig.events());
  };
  const std::vector<std::string> expected = events_with(0);
  EXPECT_EQ(events_with(3), expected);
  EXPECT_EQ(events_with(64), expected);
}

TEST_P(CameraStream, ASteadyBatchRaisesNothingAndAGrowingOneIsFollowed) {
  Rig rig = rig_with({"pixel_size=2 \u00b5m", "limits.d50=above 80"});
  show(rig, film(900, {.last_d50 = 45, .grows_from = 600, .grows_until = 800}));
  EXPECT_THAT(story(rig),
              testing::UnorderedElementsAre(at_some_time("DISTRIBUTION_CHANGE RAISED"), at_some_time("LIMIT RAISED")));
  const std::vector<v1::Event> raised = alarms_in(rig.events());
  EXPECT_GT(raised.at(0).time().seconds(), 600);
  EXPECT_LT(raised.at(1).time().seconds(), 800);
  EXPECT_GT(raised[0].alarm().began().seconds(), 580);
  EXPECT_LT(raised[0].alarm().began().seconds(), raised[0].time().seconds());
  EXPECT_THAT(raised,
              testing::Contains(testing::ResultOf([](const v1::Event& event) { return event.alarm().message(); },
                                                  HasSubstr("um, above its limit of 80 um"))));
  EXPECT_NEAR(rig.baseline().sizes().by_number().d50(), 60, 1.8);
  EXPECT_EQ(rig.baseline().sizes().unit(), "um");
  EXPECT_NEAR(trend(rig.events(), "d50").back(), 90, 6);
  EXPECT_GT(trend(rig.events(), "volume_d50").back(), trend(rig.events(), "d50").back());

  show(rig, film(60));
  EXPECT_THAT(alarms_in(rig.events(), v1::Alarm::CLEARED), SizeIs(2));
}

TEST_P(CameraStream, AFaultyCameraIsNamedAndItsFramesAreLeftOut) {
  const std::vector<Picture> good = film(240 + 3 * 60);
  Rig rig = rig_with();
  show(rig, std::span(good).first(240));
  for (int fault = 0; fault < 3; ++fault) {
    const auto part = std::span(good).subspan(240 + 60 * fault, 60);
    for (const Picture& picture : part.first(45))
      show(rig, fault == 0 ? good[239] : relit(picture, fault == 1 ? 0.22 : 2.5));
    show(rig, part.last(15));
  }
  EXPECT_THAT(story(rig),
              ElementsAre("249 CAMERA_FROZEN RAISED", "294 CAMERA_FROZEN CLEARED", "309 CAMERA_DARK RAISED",
                          "354 CAMERA_DARK CLEARED", "369 CAMERA_SATURATED RAISED", "414 CAMERA_SATURATED CLEARED"));
  EXPECT_EQ(frames_in(rig)[250].condition(), v1::Frame::REPEATED);
  EXPECT_EQ(frames_in(rig)[250].count(), frames_in(rig)[239].count());
  for (const v1::Event& event : rig.events()) {
    if (event.has_distribution() && event.time().seconds() == 290) {
      EXPECT_EQ(event.distribution().frames(), 5);
    }
  }
}

TEST_P(CameraStream, ACameraThatIsFaultyFromTheStartIsNamedToo) {
  for (const auto& [grey, kind] :
       {std::pair(0, "CAMERA_DARK"), std::pair(255, "CAMERA_SATURATED"), std::pair(90, "CAMERA_FROZEN")}) {
    for (const int side : {1, 50}) {
      Rig rig = rig_with();
      show(rig, std::vector(30, paint(side, side, [grey = grey](int, int) { return grey; })));
      EXPECT_THAT(story(rig), ElementsAre(HasSubstr(kind)));
    }
  }
}

TEST_P(CameraStream, BacklightDarkFieldAndSingleBadFramesAreNoFault) {
  const std::vector<Picture> frames = film(100);
  for (const double background : {255, 2}) {
    Rig rig = rig_with();
    for (int i = 0; i < 100; ++i) {
      show(rig, paint(100, 100, [&](int x, int y) {
             return std::hypot(x - 20 - i * 37 % 60, y - 20 - i * 11 % 60) < 12 ? 90 : background;
           }));
    }
    EXPECT_THAT(story(rig), IsEmpty());
  }
  Rig rig = rig_with();
  for (int i = 0; i < 100; ++i) show(rig, i % 3 == 0 ? relit(frames[i], 0.05) : frames[i / 2 * 2]);
  EXPECT_THAT(story(rig), IsEmpty());
}

TEST_P(CameraStream, EmptyViewsThatAreClippedAreNoFrozenCamera) {
  for (const int grey : {0, 255}) {
    Rig rig = rig_with({"dark_level=0", "saturated_share=1"});
    show(rig, std::vector(30, paint(50, 50, [&](int, int) { return grey; })));
    EXPECT_THAT(story(rig), IsEmpty());
    EXPECT_EQ(frames_in(rig).back().condition(), v1::Frame::BLANK);
  }
}

TEST_P(CameraStream, ACameraThatIsPolledTooFastIsFrozenOnlyWhileItStandsStill) {
  const std::vector<Picture> frames = film(40);
  Rig rig = rig_with();
  for (int i = 0; i < 40; ++i) show(rig, std::vector(i == 20 ? 15 : 3, frames[i]));
  EXPECT_THAT(story(rig), ElementsAre("70 CAMERA_FROZEN RAISED", "102 CAMERA_FROZEN CLEARED"));
}

TEST_P(CameraStream, FaultsThatTakeTurnsAreNamed) {
  const std::vector<Picture> frames = film(70);
  Rig rig = rig_with();
  for (int i = 0; i < 70; ++i) show(rig, relit(frames[i], i < 40 && i % 2 == 1 ? 9 : 0.02));
  EXPECT_THAT(story(rig),
              ElementsAre("18 CAMERA_DARK RAISED", "19 CAMERA_SATURATED RAISED", "49 CAMERA_SATURATED CLEARED"));
}

TEST_P(CameraStream, ALampThatFailsIsNotLearnedUnlessAnOperatorAsksForThat) {
  const std::vector<Picture> frames = film(240);
  const auto show_dim = [&](Rig& rig, int count) {
    for (const Picture& picture : std::span(frames).first(count)) show(rig, relit(picture, 0.22));
  };
  Rig learning = rig_with();
  show(learning, std::span(frames).first(50));
  show_dim(learning, 20);
  EXPECT_THAT(story(learning), ElementsAre("59 CAMERA_DARK RAISED"));

  Rig relearning = rig_with();
  show(relearning, frames);
  show(relearning, std::span(frames).first(10));
  relearning.operate(command(Action::RELEARN));
  show_dim(relearning, 20);
  EXPECT_THAT(story(relearning), ElementsAre("259 CAMERA_DARK RAISED"));
  relearning.operate(command(Action::RELEARN));
  show_dim(relearning, 60);
  EXPECT_THAT(story(relearning), ElementsAre("259 CAMERA_DARK RAISED", "279 CAMERA_DARK CLEARED"));
}

TEST_P(CameraStream, OneFrameAtTheEndOfAHopIsNoCount) {
  Rig rig = rig_with({"limits.count=below 1"});
  show(rig, discs(kWidth, kHeight, {}), 9s);
  show(rig, film(30));
  EXPECT_THAT(story(rig), IsEmpty());
  EXPECT_THAT(trend(rig.events(), "count"), SizeIs(2));
}

TEST_P(CameraStream, NorIsOneAfterAnOutage) {
  Rig rig = rig_with({"limits.count=below 1"});
  show(rig, film(40));
  show(rig, discs(kWidth, kHeight, {}), 1009s);
  for (Duration time = 1009s; const Picture& picture : film(30)) show(rig, picture, time += 1s);
  EXPECT_THAT(story(rig), IsEmpty());
  EXPECT_THAT(trend(rig.events(), "count"), SizeIs(4 + 2));
}

TEST_P(CameraStream, AFlushDoesNotVouchForAWrongClock) {
  Rig rig = rig_with();
  int seed = 0;
  for (const Duration time : {0s, 1s, 7200s, 2s, 30s}) {
    show(rig, discs(20, 20, {}, ++seed), time);
    rig.flush();
  }
  EXPECT_EQ(rig.stream().rows().processed, 4);
  EXPECT_EQ(rig.stream().rows().dropped_for(Reason::kFuture), 1);
}

TEST_P(CameraStream, AStuckParticleIsNamedAndLeftOut) {
  Rig rig = rig_with({"particles=sizes", "roi=[10, 20, 300, 210]"});
  show(rig, film(460, {.stuck_from = 260, .stuck_until = 400}));
  ASSERT_THAT(story(rig), ElementsAre(at_some_time("FOULING RAISED"), at_some_time("FOULING CLEARED")));
  const v1::Event raised = alarms_in(rig.events())[0];
  EXPECT_THAT(raised.time().seconds(), AllOf(testing::Ge(279), testing::Lt(300)));
  EXPECT_THAT(raised.alarm().message(), testing::ContainsRegex("A particle 6[2-7].* px across at x 22[2-6], y 7[0-4]"));
  const std::vector<v1::Frame> frames = frames_in(rig);
  int stuck = 0;
  for (const v1::Frame& frame : std::span(frames).subspan(300, 100)) {
    stuck += frame.stuck();
    EXPECT_EQ(frame.count() + frame.stuck(), frame.particles_size());
    EXPECT_EQ(std::ranges::count_if(frame.particles(), &v1::Particle::stuck), frame.stuck());
  }
  EXPECT_NEAR(stuck, 100, 10);
  EXPECT_THAT(trend(rig.events(), "d90"), testing::Each(testing::Lt(48))) << "it is 64 across, and one in five";
}

TEST_P(CameraStream, AStuckParticleStaysStuckWhenTheRegionMoves) {
  const std::vector<Picture> pictures = film(120, {.stuck_from = 0, .stuck_until = 999});
  Rig before = rig_with({"roi=[10, 20, 300, 210]"});
  show(before, std::span(pictures).first(60));
  Rig after = rig_with({"roi=[40, 2, 270, 230]"});
  after.resume_from(before);
  show(after, std::span(pictures).last(60));
  EXPECT_THAT(story(after), ElementsAre(at_some_time("FOULING RAISED")));
}

TEST_P(CameraStream, AParticleThatCreepsAlongIsNotStuck) {
  Rig rig = rig_with();
  for (int i = 0; i < 80; ++i) show(rig, discs(200, 100, {{40 + 0.7 * i, 50, 50}}, i));
  EXPECT_THAT(story(rig), IsEmpty());
}

TEST_P(CameraStream, OneBubbleThatJustFitsDoesNotOutweighTheWindow) {
  const auto d50_with = [&](const std::vector<std::string>& assignments) {
    Rig rig = rig_with(assignments);
    show(rig, film(35));
    show(rig, discs(kWidth, kHeight, {{160, 119.5, 236}}));
    show(rig, film(5));
    return trend(rig.events(), "d50").back();
  };
  EXPECT_NEAR(d50_with({}), 30, 3);
  EXPECT_GT(d50_with({"border_weight_limit=1000000"}), 60);
}

TEST_P(CameraStream, ParticlesThatVanishAreNotTakenForCalm) {
  Rig rig = rig_with();
  show(rig, film(250));
  show(rig, film(60, {.crystals = 0}));
  EXPECT_THAT(story(rig), ElementsAre("290 NOT_MONITORING RAISED"));
  show(rig, film(30));
  EXPECT_THAT(story(rig).back(), at_some_time("NOT_MONITORING CLEARED"));
}

TEST_P(CameraStream, CutsAndRestartsChangeNothing) {
  const std::vector<Picture> frames =
      film(400, {.last_d50 = 48, .grows_from = 250, .grows_until = 300, .stuck_from = 230});
  Rig unbroken = rig_with({"particles=outlines"});
  show(unbroken, frames);
  ASSERT_THAT(alarms_in(unbroken.events()), SizeIs(2));

  std::unique_ptr<Rig> rig(new Rig(rig_with({"particles=outlines"})));
  std::mt19937 random(1);
  for (std::size_t done = 0; done < frames.size();) {
    Picture batch{frames[0].raster};
    for (const std::size_t end = std::min<std::size_t>(done + 1 + random() % 25, frames.size()); done < end; ++done) {
      batch.pixels.insert(batch.pixels.end(), frames[done].pixels.begin(), frames[done].pixels.end());
    }
    show(*rig, batch);
    std::unique_ptr<Rig> next(new Rig(rig_with({"particles=outlines"})));
    next->resume_from(*rig);
    rig = std::move(next);
  }
  EXPECT_TRUE(as_json(rig->events()) == as_json(unbroken.events()));
}

TEST_P(CameraStream, FramesMayChangeTheirSizeWhileTheRegionFits) {
  Rig rig = rig_with();
  for (const int side : {100, 300, 1, 70}) show(rig, discs(side, side, {{35, 35, 40}}));
  EXPECT_THAT(frames_in(rig), testing::Pointwise(testing::Truly([](const auto& pair) {
                                                   return std::get<0>(pair).count() == std::get<1>(pair);
                                                 }),
                                                 std::vector<unsigned>{1, 1, 0, 1}));
  Rig cropped = rig_with({"roi=[0, 10, 90, 90]"});
  EXPECT_THAT([&] { show(cropped, discs(100, 99, {})); },
              testing::ThrowsMessage<Refused>(HasSubstr("roi needs 90 x 100")));
}

TEST_P(CameraStream, AChangeThatComesWithAnotherFrameSizeSaysSo) {
  Rig rig = rig_with();
  show(rig, film(250));
  for (int i = 0; i < 60; ++i)
    show(rig, discs(160, 120, {{20.0 + i * 37 % 120, 30, 18}, {20.0 + i * 23 % 120, 90, 18}}, i));
  EXPECT_THAT(alarms_in(rig.events()).at(0).alarm().message(),
              HasSubstr("160 x 120 pixels and the baseline's had 320 x 240"));
}

TEST_P(CameraStream, UnsoundMessagesAreRefusedAndChangeNothing) {
  Rig rig = rig_with();
  const Picture picture = discs(40, 30, {});
  const std::string before = rig.stream().save();
  const std::vector<std::pair<std::function<void(v1::Images&)>, std::string>> faults{
      {[](auto& images) { images.set_width(0); }, "needs one at least"},
      {[](auto& images) { images.set_width(41); }, "without padding"},
      {[](auto& images) { images.set_count(2); }, "without padding"},
      {[](auto& images) { images.set_width(UINT32_MAX), images.set_height(UINT32_MAX); }, "crop or bin"},
      {[](auto& images) { images.set_width(5121), images.set_height(5120); }, "crop or bin"},
      {[](auto& images) { images.set_count(UINT32_MAX); }, "up to 1024 images"},
      {[](auto& images) { images.set_channels(0); }, "1 for grey"},
      {[](auto& images) { images.set_type(v1::FLOAT32); }, "UINT8 or UINT16"},
      {[](auto& images) { images.add_times_ns(1), images.add_times_ns(2); }, "2 times for 1"},
      {[](auto& images) { images.add_times_ns(INT64_MAX); }, "out of range"},
      {[](auto& images) { images.add_names(std::string(2000, 'x')); }, "a name may take"}};
  for (const auto& [spoil, message] : faults) {
    v1::Header header = picture.header();
    spoil(*header.mutable_images());
    EXPECT_THAT([&] { rig.push(Message{header, picture.pixels}); },
                testing::ThrowsMessage<Refused>(HasSubstr(message)));
  }
  EXPECT_THAT([&] { rig.push(noise(2, 2)); }, testing::ThrowsMessage<Refused>(HasSubstr("a stream of images")));
  EXPECT_TRUE(rig.stream().save() == before);
}

TEST_P(CameraStream, OneWrongClockCostsOneFrameAndAPauseNone) {
  Rig rig = rig_with();
  int seed = 0;
  for (const Duration time : {0s, 1s, 2s, 3600s, 3s, 2s, 90000s, 4s, -60s, 500s})
    show(rig, discs(20, 20, {}, ++seed), time);
  Rig resumed = rig_with();
  resumed.resume_from(rig);
  EXPECT_EQ(resumed.stream().rows().waiting(), 1);
  show(resumed, discs(20, 20, {}), 501s);
  std::vector<std::int64_t> seconds;
  for (const v1::Event& event : resumed.events()) {
    if (event.has_frame()) seconds.push_back(event.time().seconds());
  }
  EXPECT_THAT(seconds, ElementsAre(0, 1, 2, 3, 3, 4, 500, 501));
  EXPECT_EQ(resumed.stream().rows().dropped_for(Reason::kFuture), 2);
  EXPECT_EQ(resumed.stream().rows().dropped_for(Reason::kLate), 1);
}

TEST_P(CameraStream, RelearningEndsTheAlarmAndRollingBackRenewsIt) {
  const std::vector<Picture> large = film(400, {.seed = 2, .first_d50 = 42, .last_d50 = 42});
  Rig rig = rig_with();
  EXPECT_THROW(rig.operate(command(Action::ROLLBACK)), InputError);
  EXPECT_THROW(rig.operate(command(Action::CANCEL_RELEARN)), InputError);
  show(rig, film(250));
  show(rig, std::span(large).first(60));
  EXPECT_THROW(rig.operate(command(Action::ACCEPT, "x")), InputError);
  EXPECT_THAT(rig.operate(command(Action::RELEARN)), HasSubstr("another 4m"));
  show(rig, std::span(large).subspan(60, 300));
  EXPECT_THAT(rig.operate(command(Action::ROLLBACK)), HasSubstr("relearning by anna"));
  show(rig, std::span(large).last(40));
  EXPECT_THAT(story(rig), ElementsAre(at_some_time("CHANGE RAISED"), at_some_time("CHANGE CLEARED"),
                                      at_some_time("CHANGE RAISED")));
}

ON_EACH_DEVICE(CameraStream);

}  // namespace
}  // namespace millwatch::test
