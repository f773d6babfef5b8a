#include "pipeline/meters/intake.hpp"

#include <unordered_set>

namespace millwatch::meters {
namespace {

constexpr Second kLeastReach = 12 * kHour;
/// With so many waiting, it is no slip.
constexpr std::size_t kMostWaiting = 4'000'000;
/// A dense message is taken meter by meter, so many rows at a time.
constexpr std::size_t kRowsAtOnce = 256;
/// What starts so long before the window may still reach into it, or bear on a register's step that does.
constexpr Second kWindowMargin = 2 * kLongestForHours;

}  // namespace

/// One message on its way in.
class Intake::Taking {
 public:
  Taking(Intake& intake, const Message& message)
      : intake_(intake),
        ledger_(intake.ledger_),
        batch_(message, intake.config_, intake.crew_),
        places_(intake.places_of(batch_)),
        latest_(floor_div(to_ns(message.latest_credible()), 1'000'000'000)),
        trusted_from_(message.arrival ? seconds_of(message.arrival->time_since_epoch()) - kWeek : INT64_MAX),
        oldest_(
            std::max(ledger_.reach.kept_from, (ledger_.reach.window_end() - kWindowHours) * kHour - kWindowMargin)) {
    for (const Batch::Tag& tag : batch_.tags()) all_roles_ |= 1U << tag.role;
    columns_are_apart_ = batch_.readings().dense() && columns_are_apart();
  }

  void run() {
    for (const Batch::Row& row : batch_.rows()) sort(row);
    write();
  }

 private:
  using Tag = Batch::Tag;

  void sort(const Batch::Row& row) {
    RowCounts& counts = intake_.counts_;
    const unsigned roles = batch_.readings().dense() ? all_roles_ : 1U << batch_.tags()[first_tag(row)].role;
    const bool intervals = (roles & (1U << Tag::kEnergy | 1U << Tag::kPower)) != 0;
    const bool reads = (roles & 1U << Tag::kRegister) != 0;
    const Second start = reads ? std::min(row.stamp, intervals ? row.start : row.stamp) : row.start;
    const Second end = std::max(intervals ? row.start + row.length : start, reads ? row.stamp : start);
    const bool meters = intervals || reads;

    ++counts.received;
    if ((roles & 1U << Tag::kUnwanted) != 0 && end <= latest_) turn_away(row.start);
    if (roles == 1U << Tag::kUnwanted) return counts.drop(Reason::kUnknownTag);
    if (end > latest_) return counts.drop(Reason::kFuture);
    if (start < oldest_) return counts.drop(Reason::kExpired);
    if (meters && !intake_.is_in_reach(start) && start < trusted_from_) return hold(row);
    ++counts.processed;
    taken_.push_back(row);
    if (meters) intake_.move_on(start, end);
    const bool frees_some = !intake_.waiting_.empty() && intake_.is_in_reach(intake_.waiting_.begin()->first);
    if (frees_some) release_before(row);
    if (taken_.size() >= kRowsAtOnce) write();
  }

  /// One with a wrong date must not excuse a meter's silence until then.
  void turn_away(Second start) {
    Reach& reach = ledger_.reach;
    if (start >= trusted_from_ || intake_.is_in_reach(start) || start <= reach.turned_away + intake_.leeway())
      reach.turned_away = std::max(reach.turned_away, start + kHour);
  }

  /// What has waited came earlier, so this row must win over it.
  void release_before(const Batch::Row& row) {
    taken_.pop_back();
    write();
    intake_.release();
    taken_.push_back(row);
  }

  void hold(const Batch::Row& row) {
    write();
    std::uint8_t rows = 1;
    Second confirmed = kNever;
    for (std::size_t column = 0; column < batch_.readings().width(); ++column) {
      const std::size_t tag = first_tag(row) + column;
      if (!batch_.tags()[tag].is_meter()) {
        put(row, column, tag);
        continue;
      }
      const Waiting waiting{places_[tag], batch_.reading(row, column, batch_.tags()[tag]), std::exchange(rows, 0)};
      ledger_.expect(waiting.place, waiting.reading.end());
      intake_.waiting_.emplace(waiting.reading.start, waiting);
      confirmed = std::max(confirmed, intake_.jumps_.witness(ledger_, waiting.place, waiting.reading));
    }
    intake_.release(intake_.waiting_.size() > kMostWaiting ? intake_.waiting_.begin()->first : confirmed);
  }

  void write() {
    if (taken_.empty()) return;
    const auto write_column = [this](std::size_t column) {
      if (batch_.readings().dense() && batch_.tags()[column].is_interval()) return write_intervals(column);
      for (const Batch::Row& row : taken_) put(row, column, first_tag(row) + column);
    };
    const auto is_timely = [this](const Batch::Row& row) {
      return !ledger_.may_be_late(std::min(row.start, row.stamp));
    };
    const bool shared = columns_are_apart_ && std::ranges::all_of(taken_, is_timely);
    (shared ? intake_.crew_ : kAlone)
        .share_items(batch_.readings().width(), kValuesPerReading * taken_.size(), write_column);
    taken_.clear();
  }

  /// Whether no two are for one meter, or for the temperature, whose place is -1.
  bool columns_are_apart() const {
    std::vector<bool> taken(ledger_.places() + 1);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (batch_.tags()[i].role == Tag::kUnwanted) continue;
      if (taken[places_[i] + 1]) return false;
      taken[places_[i] + 1] = true;
    }
    return true;
  }

  /// In runs, which is most of the speed of a back-fill.
  void write_intervals(std::size_t column) {
    std::array<float, kRowsAtOnce> values;
    Run run{};
    const auto end_run = [&] {
      if (run.count > 0) ledger_.put(places_[column], run, values.data());
      run.count = 0;
    };
    for (const Batch::Row& row : taken_) {
      const Reading reading = batch_.reading(row, column, batch_.tags()[column]);
      if (std::isnan(reading.value)) {
        ledger_.put(places_[column], reading);
        continue;
      }
      if (reading.length != run.step || reading.start != run.last() + run.step) end_run();
      if (run.count == 0) run = {.start = reading.start, .step = reading.length};
      values[run.count++] = static_cast<float>(reading.value);
    }
    end_run();
  }

  void put(const Batch::Row& row, std::size_t column, std::size_t index) {
    const Tag& tag = batch_.tags()[index];
    const Reading reading = batch_.reading(row, column, tag);
    if (tag.is_meter()) ledger_.put(places_[index], reading);
    if (tag.role == Tag::kTemperature && !std::isnan(reading.value)) ledger_.put_temperature(reading);
  }

  std::size_t first_tag(const Batch::Row& row) const { return batch_.readings().first_column(row.index); }

  Intake& intake_;
  Ledger& ledger_;
  Batch batch_;
  std::vector<int> places_;
  Second latest_;
  /// Our own clock vouches for the times from here on.
  Second trusted_from_;
  Second oldest_;
  /// A bit for each.
  unsigned all_roles_ = 0;
  bool columns_are_apart_ = false;
  std::vector<Batch::Row> taken_;
};

void Intake::push(const Message& message) { Taking(*this, message).run(); }

std::vector<int> Intake::places_of(const Batch& batch) {
  const Names& names = batch.readings().names();
  std::vector<int> places(names.size(), -1);
  std::unordered_set<std::string_view> unknown;
  // Meters mostly come in the order in which they first did, which spares a search through cold memory.
  for (int i = 0, next = 0; i < names.size(); ++i) {
    if (!batch.tags()[i].is_meter()) continue;
    places[i] = next < ledger_.places() && ledger_[next].name == names[i] ? next : ledger_.find(names[i]);
    next = places[i] + 1;
    if (places[i] < 0) unknown.insert(names[i]);
  }
  require(unknown.empty() || ledger_.meters() + unknown.size() <= config_.max_meters, Reason::kTooManyTags,
          "that would make {} meters; raise max_meters from {}, or split the fleet over several streams",
          ledger_.meters() + unknown.size(), config_.max_meters);
  for (int i = 0; i < names.size(); ++i) {
    if (places[i] >= 0 || !batch.tags()[i].is_meter()) continue;
    places[i] = unknown.erase(names[i]) > 0 ? ledger_.open(names[i]) : ledger_.find(names[i]);
  }
  return places;
}

Second Intake::leeway() const { return std::max(kLeastReach, config_.lateness); }

bool Intake::is_in_reach(Second start) const {
  const Reach& reach = ledger_.reach;
  return !reach.has_data() || start <= std::max(reach.newest, reach.judged * kHour) + leeway();
}

void Intake::move_on(Second start, Second end) {
  Reach& reach = ledger_.reach;
  reach.first = std::min(reach.first, start);
  reach.begin = std::min(reach.begin, start);
  reach.days.insert(reach.days.end(), floor_div(start, kDay));
  // A month's bill says nothing of how far the hourly meters have got.
  end = std::min(end, start + kLongestForHours);
  if (end <= reach.newest) return;
  reach.newest = end;
  ++reach.steps;
  jumps_.clear();
}

void Intake::release(Second confirmed) {
  Reach& reach = ledger_.reach;
  while (!waiting_.empty() && (waiting_.begin()->first <= confirmed || is_in_reach(waiting_.begin()->first))) {
    const Waiting waiting = waiting_.extract(waiting_.begin()).mapped();
    // What little came long before all the rest was the stray.
    if (reach.newest - reach.begin < kDay && waiting.reading.start - reach.newest > std::max(kWeek, config_.lateness))
      reach.begin = waiting.reading.start;
    counts_.processed += waiting.rows;
    move_on(waiting.reading.start, waiting.reading.end());
    ledger_.put(waiting.place, waiting.reading);
  }
}

void Intake::settle(Jumps::Feed feed) {
  for (std::size_t before = 0; waiting_.size() != before;) {
    before = waiting_.size();
    // Bills and monthly reads each make a jump, and would otherwise have all the rest weighed again.
    while (!waiting_.empty() && ledger_[waiting_.begin()->second.place].is_due(waiting_.begin()->first))
      release(waiting_.begin()->first);
    jumps_.clear();
    for (const auto& [start, waiting] : waiting_) jumps_.witness(ledger_, waiting.place, waiting.reading);
    release(jumps_.first_confirmed(ledger_, feed));
  }
}

}  // namespace millwatch::meters
