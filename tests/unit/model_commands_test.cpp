#include <gmock/gmock.h>

#include "tests/support/environment.hpp"
#include "tests/support/feeding.hpp"

namespace millwatch::test {
namespace {

using demo::Fault;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using v1::Action;
using v1::Alarm;

/// Each step is followed by a restart, so that whatever a command leaves behind has to be saved.
class ModelCommands : public DeviceTest {
 protected:
  void restart() {
    auto next = std::make_unique<Rig>(kernels(), settings);
    if (rig) next->resume_from(*rig);
    rig = std::move(next);
  }
  /// Returns the first cause, or else the kind, of each alarm that is raised meanwhile. A FAULT and a drift
  /// alarm for the same tag, in one incident, count once.
  std::vector<std::string> run(const DenseMessage& rows) {
    restart();
    const auto before = std::ssize(alarms_in(rig->events()));
    rig->push(rows);
    std::vector<v1::Event> alarms = alarms_in(rig->events());
    alarms.erase(alarms.begin(), alarms.begin() + before);
    std::vector<std::string> raised;
    for (std::size_t i = 0; i < alarms.size(); ++i) {
      const Alarm& alarm = alarms[i].alarm();
      const std::string name = alarm.causes().empty() || alarm.kind() == Alarm::NEW_STATE
                                   ? Alarm::Kind_Name(alarm.kind())
                                   : alarm.causes(0).name();
      const bool repeats = i > 0 && name == raised.back() && alarms[i - 1].alarm().incident() == alarm.incident() &&
                           (alarms[i - 1].alarm().kind() == Alarm::FAULT) != (alarm.kind() == Alarm::FAULT);
      if (!repeats) raised.push_back(name);
    }
    return raised;
  }
  std::string order(Action::Verb verb, const std::string& target = "") {
    restart();
    return rig->operate(command(verb, target));
  }
  std::string preview(const std::string& name) {
    v1::Command asking = command(Action::ACCEPT, name);
    asking.set_preview(true);
    return rig->operate(asking);
  }
  v1::ModelStatus model() { return rig->stream().pipeline().model(); }
  std::vector<std::string> active() {
    std::vector<std::string> ids;
    const auto desk = rig->stream().desk().state();
    for (const auto& entry : desk.entries()) {
      if (entry.shown().alarm().active()) ids.push_back(entry.shown().alarm().id());
    }
    return ids;
  }
  /// Adds so many times the tag's smallest detectable change, and returns that amount.
  double step(History& history, const std::string& tag, double from_day, double times) {
    double size = 0;
    for (const auto& entry : tag_in(rig->baseline(), tag).smallest_detectable_change())
      size = std::max(size, entry.change());
    history.alter(tag, [&](double day, double value) { return day >= from_day ? value + times * size : value; });
    return times * size;
  }

  std::vector<std::string> settings;
  std::unique_ptr<Rig> rig;
};
ON_EACH_DEVICE(ModelCommands);

TEST_P(ModelCommands, TheOldModelWorksWhileANewOneIsLearnedAndCanComeBack) {
  History history({.tags = 16, .fault = Fault::kStep}, 50);
  const std::string guilty = history.plant.guilty_tag();
  const std::string other = history.plant.names()[guilty == history.plant.names()[0] ? 1 : 0];
  EXPECT_THAT(run(days(history, 0, 20)), ElementsAre(guilty));
  EXPECT_THROW(order(Action::ROLLBACK), InputError);
  order(Action::RELEARN);
  history.alter(other, [](double day, double value) { return day > 24 && day < 25 ? NAN : value; });
  EXPECT_THAT(run(days(history, 20, 27)), ElementsAre(other));
  EXPECT_NEAR(model().progress(), 0.5, 0.01);
  EXPECT_THAT(active(), ElementsAre("mill/drift/" + guilty));

  EXPECT_THAT(run(days(history, 27, 44)), IsEmpty());
  EXPECT_THAT(active(), IsEmpty());
  EXPECT_FALSE(model().has_progress());
  EXPECT_THAT(order(Action::ROLLBACK), HasSubstr("the relearning by anna"));
  EXPECT_EQ(rig->spools().kept.size(), 1) << "the first model's training set";
  EXPECT_THAT(run(days(history, 44, 50)), ElementsAre(guilty));
}

TEST_P(ModelCommands, ARelearnCanBeCalledOff) {
  const History history({.tags = 16, .fault = Fault::kStep}, 36);
  run(days(history, 0, 20));
  order(Action::RELEARN);
  run(days(history, 20, 30));
  order(Action::CANCEL_RELEARN);
  run(days(history, 30, 36));
  EXPECT_EQ(active().size(), 1);
  EXPECT_EQ(rig->spools().kept.size(), 1);
  EXPECT_THROW(order(Action::CANCEL_RELEARN), InputError);
}

TEST_P(ModelCommands, AFileComesInPartsBetweenTheLiveRows) {
  const History history({.tags = 16, .fault = Fault::kStep}, 60);
  run(days(history, 0, 40));
  const auto upload = [&](int number, const std::optional<DenseMessage>& rows, std::uint64_t id = 1) {
    v1::Command part = command(Action::RELEARN);
    part.mutable_upload()->set_id(id);
    part.mutable_upload()->set_part(number);
    part.mutable_upload()->set_last(!rows);
    if (rows) {
      *part.mutable_upload()->mutable_header() = rows->header;
      part.mutable_upload()->set_frame(rows->frame().data(), rows->frame().size());
    }
    restart();
    return rig->operate(part);
  };
  upload(0, noise(3, 8000));
  EXPECT_THAT([&] { upload(1, std::nullopt); },
              ThrowsMessage<InputError>(HasSubstr("none of the stream's measurements")));
  EXPECT_THAT(model().new_tags(), IsEmpty());
  for (int i = 0; i < 4; ++i) {
    upload(i, days(history, 20 + 5 * i, 25 + 5 * i));
    run(days(history, 40 + i, 41 + i));
    EXPECT_EQ(active().size(), 1);
  }
  EXPECT_THAT([&] { upload(4, std::nullopt, 2); }, ThrowsMessage<InputError>(HasSubstr("start it again")));
  upload(4, std::nullopt);
  EXPECT_THAT(active(), IsEmpty());
  EXPECT_THAT(run(days(history, 44, 60)), IsEmpty());
  EXPECT_EQ(rig->stream().rows().processed, history.rows.header.dense().rows());
}

TEST_P(ModelCommands, AFileNeedNotHaveTheLiveColumns) {
  const History history({.tags = 16, .fault = Fault::kStep}, 22);
  v1::Command part = command(Action::RELEARN);
  const DenseMessage file = days(history, 0, 14);
  *part.mutable_upload()->mutable_header() = file.header;
  part.mutable_upload()->set_frame(file.frame().data(), file.frame().size());
  restart();
  rig->operate(part);
  run(rows_from(to_ns(demo::Plant::kStart) / 60'000'000'000, {"takes the first column"}, {1}));
  part.mutable_upload()->Clear();
  part.mutable_upload()->set_part(1);
  part.mutable_upload()->set_last(true);
  rig->operate(part);
  EXPECT_THAT(run(days(history, 14, 22)), ElementsAre(history.plant.guilty_tag()));
}

TEST_P(ModelCommands, AnAcceptedStateIsQuietAndIsWatched) {
  // With 24 tags, most rows of the new state are within an old one's gate, and raise drift alarms there.
  for (const auto& [tags, seed] : {std::pair(24, 1U), {40, 1}, {40, 2}, {40, 3}, {100, 4}}) {
    SCOPED_TRACE(tags);
    rig.reset();
    History history({.tags = tags, .seed = seed, .fault = Fault::kNewState}, 42);
    run(days(history, 0, 17));
    EXPECT_THAT([&] { preview("winter"); }, ThrowsMessage<InputError>(HasSubstr("nothing to accept")));
    EXPECT_THAT(run(days(history, 17, 25)), Contains("NEW_STATE"));
    EXPECT_THAT(preview("winter"), HasSubstr("from 2025-03-19 00:00"));
    EXPECT_THAT([&] { preview("State-1"); }, ThrowsMessage<InputError>(HasSubstr("known state")));
    EXPECT_THAT(order(Action::ACCEPT, "winter"), HasSubstr("is monitored"));
    EXPECT_THAT(run(days(history, 25, 38)), IsEmpty()) << seed;
    EXPECT_THAT(active(), IsEmpty());

    const std::string tag = history.plant.names()[4];
    step(history, tag, 38, 4);
    EXPECT_THAT(run(days(history, 38, 42)), ElementsAre(tag)) << seed;
    EXPECT_EQ(alarms_in(rig->events()).back().alarm().subject(), "winter");
  }
}

TEST_P(ModelCommands, AStateThatIsAcceptedEarlyCanBeToppedUp) {
  const History history({.tags = 24, .fault = Fault::kNewState}, 32);
  run(days(history, 0, 19));
  EXPECT_THAT(order(Action::ACCEPT, "winter"), HasSubstr("not monitored yet"));
  EXPECT_THAT(run(days(history, 19, 25)), testing::Each("NOT_MONITORING"));
  EXPECT_THAT(order(Action::ACCEPT, "winter"), HasSubstr("is monitored"));
  EXPECT_THAT(run(days(history, 25, 32)), IsEmpty());
  EXPECT_THAT(active(), IsEmpty());
}

TEST_P(ModelCommands, AReplacedTransmitterGetsANewZeroAndIsWatchedAgain) {
  for (const double times : {3.0, -40.0, 2000.0}) {
    SCOPED_TRACE(times);
    rig.reset();
    History history({.tags = 24, .seed = 2}, 42);
    run(days(history, 0, 16));
    const std::string tag = history.plant.names()[4];
    const std::string other = history.plant.names()[9];
    const double offset = step(history, tag, 16, times);
    EXPECT_THAT(run(days(history, 16, 18.1)), ElementsAre(tag));
    EXPECT_THAT([&] { order(Action::REZERO, tag + "x"); }, ThrowsMessage<InputError>(HasSubstr("is '" + tag)));
    order(Action::REZERO, tag);
    EXPECT_THAT(active(), IsEmpty());
    EXPECT_FALSE(model().zero_points(0).has_offset());

    // A fault in another tag meanwhile is found, and does not enter the offset.
    step(history, other, 19, 5);
    EXPECT_THAT(run(days(history, 18.1, 36)), ElementsAre(other));
    EXPECT_NEAR(model().zero_points(0).offset(), offset, 0.3 * offset / times);
    step(history, tag, 36, 3);
    EXPECT_THAT(run(days(history, 36, 42)), ElementsAre(tag));
  }
}

TEST_P(ModelCommands, AFlatTagGetsItsNewValue) {
  History history({.tags = 12}, 24);
  const std::string tag = history.plant.names()[0];
  history.alter(tag, [](double day, double) { return day < 16 ? 5 : day < 21 ? 6 : 7; });
  EXPECT_THAT(run(days(history, 0, 18)), ElementsAre(tag));
  EXPECT_THAT(order(Action::REZERO, tag), HasSubstr("stay at 6"));
  EXPECT_THAT(run(days(history, 18, 21)), IsEmpty());
  EXPECT_THAT(active(), IsEmpty());
  EXPECT_THAT(run(days(history, 21, 24)), ElementsAre(tag));
}

TEST_P(ModelCommands, OnlySoManyEarlierModelsAreKept) {
  const History history({.tags = 12}, 15);
  run(history.rows);
  for (const std::string& tag : history.plant.names()) order(Action::REZERO, tag);
  EXPECT_EQ(rig->spools().kept.size(), 1 + 8);
  for (int i = 0; i < 8; ++i) order(Action::ROLLBACK);
  EXPECT_EQ(model().zero_points_size(), 4);
  EXPECT_EQ(rig->spools().kept.size(), 1);
}

TEST_P(ModelCommands, AddingOrRemovingATagCostsTheOthersNothing) {
  History history({.tags = 16, .fault = Fault::kStep}, 44);
  std::vector<std::string> names = history.plant.names();
  const std::string guilty = history.plant.guilty_tag();
  std::erase(names, guilty);
  history.alter(names[3], [](double day, double value) { return day < 19 ? value : NAN; });
  settings = {"exclude=[" + names[0] + "]"};
  EXPECT_THAT(run(days(history, 0, 21)), testing::UnorderedElementsAre(guilty, names[3]));

  settings = {"exclude=[" + guilty + ", " + names[3] + "]"};
  step(history, names[1], 21, 4);
  EXPECT_THAT(run(days(history, 21, 22)), ElementsAre(names[1])) << "within the first window";
  EXPECT_THAT(run(days(history, 22, 26)), IsEmpty());
  EXPECT_THAT(active(), ElementsAre("mill/drift/" + names[1], "mill/fault/" + names[1]));
  EXPECT_THAT(model().new_tags(), ElementsAre(names[0]));
  EXPECT_THAT(model().dropped_tags(), testing::UnorderedElementsAre(guilty, names[3]));

  order(Action::RELEARN);
  run(days(history, 26, 41));
  EXPECT_THAT(model().new_tags(), IsEmpty());
  EXPECT_THAT(tags_of(model().baseline()), testing::AllOf(Contains(names[0]), testing::SizeIs(14)));
}

}  // namespace
}  // namespace millwatch::test
