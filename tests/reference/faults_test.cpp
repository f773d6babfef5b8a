// The protocols are in docs/faults-results.md.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "pipeline/sensors/faults/ellipsoid.hpp"
#include "tests/support/process_data.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using Events = std::vector<v1::Event>;

Column scores_in(const Events& events, const std::string& name = "fault_score") {
  const std::vector<double> values = trend(events, name);
  return Column::Map(values.data(), std::ssize(values));
}

Table variables(const Table& all, const std::string& count) {
  Mask kept = Mask::Constant(52, true);
  if (count == "33") kept.segment(22, 19) = false;
  return all(Eigen::all, indices_of(kept));
}

std::vector<CsvRow> golden(const std::string& file, const CsvRow& model) {
  std::vector<CsvRow> rows = read_csv(tep::folder() / ("golden_pca_" + file + ".csv"));
  std::erase_if(rows, [&](const CsvRow& row) {
    return row.at("variables") != model.at("variables") ||
           (row.contains("variance") && row.at("variance") != model.at("variance"));
  });
  return rows;
}

class RealFaults : public DeviceTest {
 protected:
  void SetUp() override {
    REQUIRE_DATA();
    DeviceTest::SetUp();
  }

  /// The first event is the baseline's.
  Events judge(const Table& training, const Table& rows, std::vector<std::string> settings,
               const std::optional<Table>& calibration = std::nullopt) {
    settings.insert(settings.end(), {"stages=faults", "faults.trend=rows", "window=40m", "roles.*=measurement"});
    if (calibration) settings.emplace_back("faults.calibration=healthy");
    Rig rig(kernels(), settings);
    if (calibration) rig.calibrate_with(rows_of(*calibration));
    rig.learn_from(rows_of(training));
    rig.feed(rows_of(rows));
    return rig.events();
  }

  Events textbook(const CsvRow& model, int fault) {
    return judge(variables(tep::training(), model.at("variables")), variables(tep::run(fault), model.at("variables")),
                 {"faults.method=pca", "faults.variance=" + model.at("variance")});
  }
};
ON_EACH_DEVICE(RealFaults);

TEST_P(RealFaults, PcaHasTheReferenceModelsAndScores) {
  for (const CsvRow& model : read_csv(tep::folder() / "golden_pca_model.csv")) {
    const v1::FaultLimits::Pca pca = textbook(model, 0)[0].baseline().faults().pca(0);
    EXPECT_EQ(pca.components(), std::stoi(model.at("components")));
    EXPECT_NEAR(pca.t2_limit() / std::stod(model.at("t2_limit")), 1, 1e-8);
    EXPECT_NEAR(pca.q_limit() / std::stod(model.at("q_limit")), 1, 1e-7);
    for (const CsvRow& sample : golden("samples", model)) {
      const Events events = textbook(model, std::stoi(sample.at("fault")));
      for (const std::string name : {"t2", "q"}) {
        EXPECT_NEAR(scores_in(events, name)[std::stoi(sample.at("sample")) - 1] / std::stod(sample.at(name)), 1, 1e-5);
      }
    }

    Table rows = variables(tep::training(), model.at("variables"));
    rows.rowwise() -= rows.colwise().mean().eval();
    rows.rowwise() /= rows.abs().colwise().maxCoeff().eval();
    const sensors::faults::Ellipsoid fitted(
        {rows.cast<float>(), indices_of(Mask::Constant(500, true)), Column::Ones(500)}, {1.0});
    for (const CsvRow& row : golden("eigenvalues", model)) {
      EXPECT_NEAR(fitted.variance[std::stoi(row.at("index")) - 1] / std::stod(row.at("eigenvalue")), 1, 1e-4);
    }
  }
}

TEST_P(RealFaults, PcaAlarmsInTheVeryRowsOfTheReferenceAndOfYin) {
  const std::vector<CsvRow> published = read_csv(tep::folder() / "published.csv");
  for (const CsvRow& model : read_csv(tep::folder() / "golden_pca_model.csv")) {
    const std::vector<CsvRow> rates = golden("rates", model);
    ASSERT_EQ(rates.size(), tep::kFaults + 1);
    for (const CsvRow& expected : rates) {
      const int fault = std::stoi(expected.at("fault"));
      SCOPED_TRACE(fmt::format("{} variables, {}, fault {}", model.at("variables"), model.at("variance"), fault));
      const Events events = textbook(model, fault);
      const v1::FaultLimits::Pca& pca = events[0].baseline().faults().pca(0);
      const int rows = std::stoi(expected.at("samples"));
      const auto either = (scores_in(events) > 1).eval();
      ASSERT_EQ(either.size(), 960);
      EXPECT_EQ((scores_in(events, "t2").tail(rows) > pca.t2_limit()).count(), std::stoi(expected.at("t2_alarms")));
      EXPECT_EQ((scores_in(events, "q").tail(rows) > pca.q_limit()).count(), std::stoi(expected.at("q_alarms")));
      EXPECT_EQ(either.tail(rows).count(), std::stoi(expected.at("either_alarms")));
      EXPECT_EQ(either.head(tep::kHealthyRows).count(), std::stoi(expected.at("either_alarms_first160")));
      if (pca.components() != 17 || fault < 1 || fault > 15) continue;
      EXPECT_NEAR(either.tail(rows).cast<double>().mean(), std::stod(published[fault - 1].at("yin2012_pca17_detected")),
                  5.1e-5);
    }
  }
}

TEST_P(RealFaults, TennesseeEastmanAtEqualFalseAlarms) {
  double detected = 0;
  int found = 0;
  for (int fault = 0; fault <= tep::kFaults; ++fault) {
    const Events events = judge(tep::training(), tep::run(fault), {}, tep::run(0));
    const double limit = events[0].baseline().faults().limit();
    const auto over = (scores_in(events) > limit).eval();
    const Events alarms = alarms_in(events);
    const auto first =
        std::ranges::find(alarms, v1::Alarm::FAULT, [](const v1::Event& event) { return event.alarm().kind(); });
    if (fault == 0) {
      EXPECT_NEAR(limit, 91.99203, 0.01);
      EXPECT_EQ(over.count(), 9);
      EXPECT_THAT(alarms, testing::IsEmpty());
      continue;
    }
    const double share = over.tail(tep::kFaultyRows).cast<double>().mean();
    detected += share / tep::kFaults;
    const auto delay =
        first == alarms.end() ? -1 : time_of(first->time()).time_since_epoch() / 1min - tep::kHealthyRows + 1;
    fmt::print("fault {}: {:.4f}, {} alarms, FAULT after {} samples\n", fault, share, alarms.size(), delay);
    EXPECT_TRUE(first == alarms.end() || delay > 0) << fault;
    found += delay > 0 ? 1 : 0;
    // It swings in one tag, and the jumps look much the same in the tag beside that.
    if (fault == 16) {
      EXPECT_EQ(alarms.size(), 1);
    }
  }
  fmt::print("mean detection {:.4f}, FAULT in {}\n", detected, found);
  EXPECT_GE(detected, 0.82);
  EXPECT_GE(found, 18);
}

TEST_P(RealFaults, TennesseeEastmansSlowKineticsAreOneIncidentAndNoNewState) {
  Rig rig(kernels(), {"window=40m"});
  rig.learn_from(rows_of(tep::training()));
  rig.feed(rows_of(tep::run(13)));
  const Events alarms = alarms_in(rig.events());
  ASSERT_FALSE(alarms.empty());
  EXPECT_EQ(alarms[0].alarm().kind(), v1::Alarm::FAULT);
  for (const v1::Event& event : alarms) {
    EXPECT_EQ(event.alarm().incident(), alarms[0].alarm().incident()) << event.alarm().message();
    EXPECT_THAT(event.alarm().message(), testing::Not(testing::HasSubstr("operating state")));
  }
}

TEST_P(RealFaults, SkabUnderItsProtocol) {
  constexpr Index kFitted = 400;
  std::map<std::pair<bool, bool>, double> counts;
  for (const CsvRow& experiment : read_csv(data_dir() / "process/skab/events.csv")) {
    const DenseMessage file = read_rows(data_dir() / "process/skab" / (experiment.at("file") + ".gz"));
    const Table all = table_of(file);
    const Table rows = all(Eigen::all, Indices{0, 1, 2, 3, 6, 7});
    ASSERT_EQ(file.header.dense().tags(8), "anomaly");
    const Events events = judge(rows.topRows(kFitted), rows, {}, rows.topRows(kFitted));
    const Column scores = scores_in(events);
    ASSERT_EQ(scores.size(), rows.rows());
    for (Index i = kFitted; i < rows.rows(); ++i)
      ++counts[{all(i, 8) != 0, scores[i] > events[0].baseline().faults().limit()}];
  }
  const double right = counts[{true, true}];
  const double wrong = counts[{false, true}];
  const double f1 = right / (right + (wrong + counts[{true, false}]) / 2);
  const double false_alarms = wrong / (wrong + counts[{false, false}]);
  fmt::print("F1 {:.4f}, false alarms {:.4f}\n", f1, false_alarms);
  EXPECT_GE(f1, 0.82);
  EXPECT_LE(false_alarms, 0.21);
}

TEST_P(RealFaults, BibMonsFaultIsNamedWithinAQuarterOfAnHour) {
  constexpr std::size_t kDay = 288;
  const DenseMessage rows = read_rows(data_dir() / "process/bibmon/real_process_data.csv.gz");
  const TimePoint start = std::chrono::sys_days{std::chrono::year{2018} / 1 / 2} + 6h;
  for (const bool calibrated : {true, false}) {
    std::vector<std::string> settings{"interval=5m", "window=1d", "faults.trend=rows"};
    if (calibrated) settings.emplace_back("faults.calibration=healthy");
    Rig rig(kernels(), settings);
    if (calibrated) rig.calibrate_with(slice(rows, 8 * kDay, 9 * kDay));
    rig.learn_from(slice(rows, kDay / 2, 8 * kDay));
    rig.feed(slice(rows, (calibrated ? 9 : 8) * kDay, SIZE_MAX));

    int standing = 0;
    std::array<double, 3> rest{};
    std::optional<v1::Event> named;
    for (const v1::Event& event : rig.events()) {
      const TimePoint time = time_of(event.time());
      if (event.alarm().kind() == v1::Alarm::FAULT) {
        fmt::print("{}\n", alarm_outline({event})[0]);
        standing += event.alarm().transition() == v1::Alarm::RAISED ? 1 : event.alarm().active() ? 0 : -1;
        if (!named && time >= start && event.alarm().active()) named = event;
      }
      if (event.trend().name() != "fault_score" || time < start - 6h || (time >= start && time <= start + 3h)) continue;
      ++rest[0];
      rest[1] += event.trend().value() > event.trend().limit() ? 1 : 0;
      rest[2] += standing > 0 ? 1 : 0;
    }
    fmt::print("calibrated {}: of the rest, {:.3f} over the limit and {:.3f} under FAULT\n", calibrated,
               rest[1] / rest[0], rest[2] / rest[0]);
    const v1::Event alarm = named.value_or(v1::Event());
    ASSERT_EQ(alarm.alarm().transition(), v1::Alarm::RAISED);
    EXPECT_LE(time_of(alarm.time()), start + 15min);
    EXPECT_THAT(alarm.alarm().causes(0).name(), testing::AnyOf("tag100", "tag102"));
  }
}

}  // namespace
}  // namespace millwatch::test
