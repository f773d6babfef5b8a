// Random lives of a plant whose faults last: tags fail, drop out, are mended in part or whole, and get worse.
#include <array>
#include <random>
#include <set>

#include "tests/unit/faults_fixture.hpp"

namespace millwatch::test {
namespace {

constexpr Index kTags = 16;
constexpr Index kBaseline = 2000;
constexpr Index kOutgrownBy = 9000;
/// A FAULT is taken in after four windows of 100 rows.
constexpr Index kTakenIn = 500;
constexpr int kSteps = 40;
/// T0 and T1 are twins, so only these can fail.
constexpr std::array<Index, 4> kFailing{0, 2, 3, 4};
const std::vector<std::string> kSettings{"stages=faults", "window=100m", "baseline=2000m"};

struct Failure {
  Index row = 0;
  Index tag = 0;
};

class Life {
 public:
  explicit Life(std::uint32_t seed) : random_(seed), rows_(related_tags(kOutgrownBy + 800 * kSteps, kTags, seed)) {
    std::normal_distribution<double> normal;
    for (Index i = 0; i < rows_.rows(); ++i) {
      rows_(i, 0) = 4 * normal(random_);
      rows_(i, 1) = rows_(i, 0) + 0.2 * normal(random_);
    }
    for (Index i = 0; i < 6; ++i) rows_.block(kBaseline + 200 + 1200 * i, 8 + i, 20, 1) += 3;
    for (int step = 0; step < kSteps; ++step) take_step();
    rows_.conservativeResize(now_, kTags);
  }

  const Table& rows() const { return rows_; }
  const std::vector<Failure>& failures() const { return failures_; }
  const std::string& story() const { return story_; }

 private:
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return std::data(values)[random_() % values.size()];
  }

  void take_step() {
    const Index tag = kFailing[random_() % kFailing.size()];
    const Index gap = one_of<Index>({0, 12, 60, 450});
    const Index lost = tag == 0 ? one_of<Index>({0, 1}) : tag;
    rows_.block(now_, lost, gap, 1) = NAN;
    now_ += gap;

    const double was = errors_[tag];
    double error = was;
    if (now_ >= taken_in_at_[tag]) {
      // Beside a twin that is missing, a change would not show at once.
      if (lost == tag) error = was == 0 ? one_of({-16.0, 10.0, 25.0}) : was * one_of({0.0, 0.0, 0.4, 1.0, 6.0});
      if (std::abs(error) > 100 || std::abs(error) < 4) error = 0;
    }
    if (std::abs(error) > std::abs(was)) {
      failures_.push_back({now_, tag});
      taken_in_at_[tag] = now_ + kTakenIn;
    }
    rows_.col(tag).tail(rows_.rows() - now_) += error - was;
    errors_[tag] = error;
    story_ += fmt::format("{}: T{} returns after {}, T{} is off by {}\n", now_, lost, gap, tag, error);
    now_ += one_of<Index>({100, 170, 330});
  }

  std::mt19937 random_;
  Table rows_;
  Index now_ = kOutgrownBy;
  std::array<double, kTags> errors_{};
  std::array<Index, kTags> taken_in_at_{};
  std::vector<Failure> failures_;
  std::string story_;
};

Index row_of(const v1::Event& event) { return time_of(event.time()).time_since_epoch() / std::chrono::minutes{1}; }

/// Either twin may get the blame.
std::string tag_of(const v1::Event& event) {
  const std::string& name = event.alarm().causes(0).name();
  return name == "T1" ? "T0" : name;
}

std::string story_of(const Events& events) {
  std::string story;
  for (const v1::Event& event : events) {
    if (event.alarm().kind() == v1::Alarm::FAULT)
      story += fmt::format("{}: {}\n", row_of(event), event.alarm().message());
  }
  return story;
}

/// Without the alarms that return with their tag or its twin, having cleared only for the lack of it.
Events news_in(const Events& events, const Life& life) {
  Events news;
  std::set<std::string> unsure;
  for (const v1::Event& event : events) {
    if (event.alarm().kind() != v1::Alarm::FAULT || row_of(event) < kOutgrownBy) continue;
    const v1::Alarm& alarm = event.alarm();
    if (alarm.transition() == v1::Alarm::CLEARED && !alarm.message().starts_with("This has lasted")) {
      unsure.insert(tag_of(event));
    } else if (alarm.transition() == v1::Alarm::RAISED) {
      const auto is_told = [&](const Failure& failure) { return std::abs(failure.row - row_of(event)) < 10; };
      if (unsure.erase(tag_of(event)) == 0 || std::ranges::any_of(life.failures(), is_told)) news.push_back(event);
    }
  }
  return news;
}

using LastingFaults = FaultsFixture;
ON_EACH_DEVICE(LastingFaults);

TEST_P(LastingFaults, EachFailureIsToldOnceAndNothingElseIs) {
  for (std::uint32_t seed = 1; seed <= 20; ++seed) {
    const Life life(seed);
    const Events events = run(rows_of(life.rows()), kSettings);
    SCOPED_TRACE(fmt::format("seed {}\n{}{}", seed, life.story(), story_of(events)));
    ASSERT_THAT(alarm_outline(events), testing::Contains(testing::HasSubstr("BASELINE_OUTGROWN")));
    const Events told = news_in(events, life);
    ASSERT_EQ(faults_in(events, v1::Alarm::CHANGED).size(), 0);
    ASSERT_EQ(told.size(), life.failures().size());
    for (std::size_t i = 0; i < told.size(); ++i) {
      const auto [row, tag] = life.failures()[i];
      EXPECT_NEAR(row_of(told[i]), row + 5, 5);
      EXPECT_EQ(tag_of(told[i]), fmt::format("T{}", tag)) << row;
    }
  }
}

TEST_P(LastingFaults, RestartsChangeNothing) {
  const Life life(1);
  const DenseMessage rows = rows_of(life.rows());
  std::vector<std::size_t> stops;
  for (Index row = kOutgrownBy; row < life.rows().rows(); row += 97) stops.push_back(row);
  EXPECT_EQ(alarm_outline(run_with_restarts(kernels(), rows, stops, kSettings)),
            alarm_outline(run_with_restarts(kernels(), rows, {}, kSettings)));
}

}  // namespace
}  // namespace millwatch::test
