#include "daemon/runtime/durable_stream.hpp"

#include <spdlog/spdlog.h>

#include <boost/scope_exit.hpp>

#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/thread_crew.hpp"
#include "daemon/store/disk_turns.hpp"
#include "daemon/store/errors.hpp"
#include "pipeline/sensors/faults/fault_settings.hpp"

namespace millwatch {
namespace {

using v1::stored::Input;

/// A checkpoint is due when a restart would have to replay for this long, unless it would then take over a
/// tenth of the stream's time.
constexpr Duration kLongestReplay = std::chrono::milliseconds{1500};
constexpr int kLeastWorkPerCheckpoint = 10;

/// A stream is ready after this share of the way to a limit, and then writes as soon as no other does. For each such
/// further share that it has waited, it puts up with one more: on a slow disk, all would else begin at their limits.
constexpr double kReadyShare = 0.85;
constexpr double kShareForAnother = 0.05;

/// Streams that have started or learned together would be ready together, and many checkpoints at once keep the disk
/// from every alarm. So at first, each has a share of its own.
double own_ready_share(const std::string& stream) {
  return std::lerp(0.2, kReadyShare, static_cast<double>(store::checksum(stream) % 1000) / 1000);
}

/// A fast stream begins early, to have room for what comes while it writes, but not before the one. From the other on
/// it waits for no turn, as at the limit it would have to stand still.
constexpr double kLeastJournalShare = 0.5;
constexpr double kMostJournalShare = 0.95;

/// Journalling a column's name takes as long as so many values.
constexpr std::size_t kValuesPerName = 16;

store::HistoryLimits history_limits(const Settings& settings) {
  return {static_cast<std::uint64_t>(settings.integer(kHistoryLimit)), settings.duration(kHistoryAge)};
}

store::StreamStore::Terms terms_of(const StreamConfig& config) {
  return {config.kind->shape(config.settings), config.settings.save()};
}

Input notice_of(v1::Alarm::Kind kind, bool active, std::string message) {
  Input input = input_at(tick_now());
  input.mutable_notice()->set_kind(kind);
  input.mutable_notice()->set_active(active);
  input.mutable_notice()->set_message(std::move(message));
  return input;
}

Input without_data(const Input& message) {
  Input input = input_at({from_ns(message.wall_ns()), Duration{message.uptime_ns()}});
  v1::Header& header = *input.mutable_unstored();
  header.set_source(message.message().source());
  header.set_run(message.message().run());
  header.set_sequence(message.message().sequence());
  return input;
}

}  // namespace

Input input_at(const Tick& time) {
  Input input;
  input.set_wall_ns(to_ns(time.wall));
  input.set_uptime_ns(time.uptime.count());
  return input;
}

std::vector<v1::Event> retire(const std::string& stream, store::StreamStore& store) {
  AlarmDesk desk(stream, Settings(Stream::alarm_schema()));
  desk.restore(store.database().desk(), store.database().latest());
  desk.close(wall_time(), "The stream has been removed from the settings");
  std::vector<v1::Event> events = desk.take();
  if (!events.empty()) store.commit({.events = events, .latest = desk.latest(), .desk = desk.take_changes()});
  return events;
}

void DurableStream::open(const std::stop_token& stop) {
  finish_journal_as_begun();
  engine_.emplace(config_, *backend_, &store_.spools(), Recall::kConsole);
  recover();
  for (const std::string& note : engine_->load_calibration(stop)) spdlog::info("{}: {}", config_.name, note);
  if (stop.stop_requested() && config_.settings.has(sensors::faults::kCalibration)) return abandon();
  if (engine_->stream().pipeline().progress().learned < 1) {
    for (const std::string& note : engine_->load_baseline(stop)) spdlog::info("{}: {}", config_.name, note);
    // A baseline file that was cut short must not be filled up with live data.
    if (stop.stop_requested() && config_.settings.has(kBaselineFile)) return abandon();
  } else if (config_.settings.has(kBaselineFile)) {
    spdlog::info("{}: going on with the stored model; `millwatch baseline relearn --file` would replace it",
                 config_.name);
  }
  start();
  for (const std::string& warning : engine_->stream().unmatched_names()) spdlog::warn("{}: {}", config_.name, warning);
}

/// Settings that have changed since a crash might drop what was acknowledged, or read it in another unit.
void DurableStream::finish_journal_as_begun() {
  const v1::stored::Checkpoint& checkpoint = store_.database().checkpoint();
  const auto [shape, settings] = terms_of(config_);
  if (store_.journal_bytes() == 0 || checkpoint.shape() != shape || checkpoint.settings() == settings) return;
  Settings present = config_.settings;
  BOOST_SCOPE_EXIT_ALL(this, &present) {
    engine_.reset();
    config_.settings = std::move(present);
  };
  config_.settings.restore(checkpoint.settings());
  engine_.emplace(config_, *backend_, &store_.spools(), Recall::kConsole);
  recover();
  close();
}

void DurableStream::recover() {
  Stream& stream = engine_->stream();
  const store::Database& database = store_.database();
  const auto resume_desk = [&] {
    stream.take_events();
    stream.desk().restore(database.desk(), database.latest());
  };
  const std::string& shape = database.checkpoint().shape();
  if (shape != config_.kind->shape(config_.settings)) {
    store_.spools().drop_all();
    resume_desk();
    if (!store_.fed()) return;
    stream.desk().forget_places(wall_time());
    v1::Action action;
    action.set_verb(v1::Action::DISCARD);
    action.set_who(configured_by_);
    action.set_message(fmt::format("Learning starts anew, as the model was for other settings: {}", shape));
    return stream.record(action, wall_time());
  }

  try {
    stream.restore(database.state());
  } catch (const InputError& error) {
    throw store::Damaged(store_.folder() / "state.db", error.what());
  }
  const std::uint64_t committed = database.head().position();
  if (committed == database.checkpoint().position()) resume_desk();
  BOOST_SCOPE_EXIT_ALL(this) { replay_has_gap_ = false; };
  store_.replay([&](std::uint64_t position, const Input& input, std::span<const std::byte> frame) {
    try {
      apply(input, frame);
    } catch (const InputError& error) {
      spdlog::debug("{}: input {} is refused again: {}", config_.name, position, error.what());
    }
    if (position > committed) return collect();
    stream.take_events();
    if (position == committed) resume_desk();
  });
}

void DurableStream::start() {
  Input start = input_at(tick_now());
  start.set_start(true);
  take(start);
  for (const auto kind : {v1::Alarm::STORAGE_FAILED, v1::Alarm::GPU_FAILED, v1::Alarm::STREAM_FAILED}) {
    take(troubles_.contains(kind) ? troubles_.at(kind) : notice_of(kind, false, "millwatch has been restarted"));
  }
  collect();
  store_and_publish(Checkpoint::kWhole);
  to_spread_ = 1;
}

void DurableStream::abandon() {
  engine_.reset();
  events_.clear();
  has_news_ = false;
  lost_messages_ = 0;
  store_.rewind();
}

void DurableStream::close() {
  if (!is_open()) return;
  collect();
  store_and_publish(Checkpoint::kWhole);
  engine_.reset();
}

void DurableStream::reconfigure(StreamConfig config, std::string who) {
  config_ = std::move(config);
  configured_by_ = std::move(who);
}

void DurableStream::report_trouble(v1::Alarm::Kind kind, std::string message) {
  troubles_.try_emplace(kind, notice_of(kind, true, std::move(message)));
}

void DurableStream::end_trouble(v1::Alarm::Kind kind, std::string message) {
  take(notice_of(kind, false, std::move(message)));
  commit();
  troubles_.erase(kind);
}

void DurableStream::push(const Input& message, std::span<const std::byte> frame, std::span<const Message> following) {
  const bool whole = config_.settings.flag(kJournal) || message.message().has_link();
  std::exception_ptr refusal;
  const auto judge = [&] {
    try {
      apply(message, frame, following);
    } catch (const Refused&) {
      refusal = std::current_exception();  // it is journalled even so
    }
  };
  const auto keep = [&] { whole ? store_.append(message, frame) : store_.append(without_data(message)); };
  const std::size_t values = frame.size() / sizeof(float) + kValuesPerName * message.message().dense().tags().size();
  shared_crew().side_by_side(whole ? values : 0, judge, keep);
  collect();
  if (refusal) std::rethrow_exception(refusal);
}

std::string DurableStream::operate(const v1::Command& command) {
  if (command.preview()) return engine_->stream().operate(command, wall_time());
  Input input = input_at(tick_now());
  *input.mutable_command() = command;
  store_.append(input);
  return apply(input, {});
}

void DurableStream::propose(v1::Selection selection) {
  Input input = input_at(tick_now());
  *input.mutable_selection() = std::move(selection);
  take(input);
  commit();
}

void DurableStream::tick() {
  const Input input = input_at(tick_now());
  const std::uint64_t before = engine_->stream().revision();
  apply(input, {});
  // Most have no effect, and an idle stream then leaves the disk alone.
  if (engine_->stream().revision() != before) store_.append(input);
}

void DurableStream::take(const Input& input) {
  store_.append(input);
  apply(input, {});
}

std::string DurableStream::apply(const Input& input, std::span<const std::byte> frame,
                                 std::span<const Message> following) {
  const Duration start = uptime();
  BOOST_SCOPE_EXIT_ALL(this, start) { work_ += uptime() - start; };
  Stream& stream = engine_->stream();
  const Tick time{from_ns(input.wall_ns()), Duration{input.uptime_ns()}};
  const auto tick = [&] {
    if (!replay_has_gap_) stream.tick(time);
  };
  switch (input.body_case()) {
    case Input::kMessage:
      // The time of its arrival, so that a backlog is not taken for silence.
      try {
        stream.push({input.message(), frame, time.wall, following});
      } catch (const Refused&) {
        tick();
        throw;
      }
      tick();
      break;
    case Input::kCommand:
      return stream.operate(input.command(), time.wall);
    case Input::kStart:
      stream.start(time);
      break;
    case Input::kNotice:
      stream.notice(input.notice(), time.wall);
      break;
    case Input::kSelection:
      stream.pipeline().propose(input.selection());
      break;
    case Input::kUnstored:
      ++lost_messages_;
      replay_has_gap_ = true;
      break;
    case Input::BODY_NOT_SET:
      tick();
  }
  return "";
}

void DurableStream::collect() {
  for (v1::Event& event : engine_->stream().take_events()) {
    if (event.has_baseline()) to_spread_ = 2;  // the fit itself mostly brings one
    has_news_ |= !is_routine(events_.emplace_back(std::move(event)));
  }
}

double DurableStream::journal_share() const {
  return static_cast<double>(store_.journal_bytes()) / config_.settings.number(kJournalLimit);
}

Duration DurableStream::longest_replay() const {
  return std::max(kLongestReplay, kLeastWorkPerCheckpoint * checkpoint_cost_);
}

bool DurableStream::is_overdue() const {
  return config_.settings.flag(kJournal) && work_ - work_stored_ >= longest_replay() + kLongestReplay;
}

double DurableStream::way_to_checkpoint() const {
  const Settings& settings = config_.settings;
  if (store_.journal_bytes() == 0) return 0;
  return std::max(
      {journal_share(), store_.wants_checkpoint() ? 1.0 : 0,
       to_seconds(uptime() - checkpoint_at_) / to_seconds(settings.duration(kCheckpointEvery)),
       settings.flag(kJournal) ? to_seconds(work_ - work_at_checkpoint_) / to_seconds(longest_replay()) : 0});
}

void DurableStream::commit() {
  collect();
  // Without the messages, no replay could bring back the model and the findings that operators have been told of.
  const bool has_told = has_news_ || engine_->stream().desk().revision() != desk_revision_;
  if (store_.has_uncommitted())
    store_and_publish(has_told && !config_.settings.flag(kJournal) ? Checkpoint::kBrief : Checkpoint::kNone);
}

void DurableStream::tend_checkpoints() {
  const auto must_wait = [&] { return journal_share() >= 1 || is_overdue(); };
  do {
    if (const auto& draft = store_.draft(); draft && (draft->is_written() || must_wait())) {
      checkpoint_cost_ = store_.end_draft(history_limits(config_.settings)) - checkpoint_at_;
      work_stored_ = work_at_checkpoint_;
    }
    if (!store_.draft()) checkpoint_if_due();
  } while (store_.draft() && must_wait());
}

void DurableStream::checkpoint_if_due() {
  const bool journalled = config_.settings.flag(kJournal);
  const bool drafts = journalled && store_.can_draft();
  const double way = way_to_checkpoint();
  const double growth = 1 + to_seconds(checkpoint_cost_) / to_seconds(uptime() - checkpoint_at_);
  const double foreseen = drafts && journal_share() >= kLeastJournalShare ? growth * journal_share() : 0;
  const double waited = std::max(way, foreseen) - (to_spread_ > 0 ? own_ready_share(config_.name) : kReadyShare);
  if (waited < 0) return;
  const bool must = way >= 1 || foreseen >= kMostJournalShare;
  auto turn = store::DiskTurns::shared().for_checkpoint(must ? INFINITY : waited / kShareForAnother);
  if (!turn) return;
  to_spread_ = std::max(to_spread_ - 1, 0);
  if (!drafts) return store_and_publish(journalled ? Checkpoint::kWhole : Checkpoint::kBrief);
  note_checkpoint();
  store_.begin_draft(engine_->stream().save(false), terms_of(config_), std::move(turn));
}

void DurableStream::note_checkpoint() {
  checkpoint_at_ = uptime();
  work_at_checkpoint_ = work_;
}

void DurableStream::store_and_publish(Checkpoint kind) {
  const bool checkpoint = kind != Checkpoint::kNone;
  const Settings& settings = config_.settings;
  AlarmDesk& desk = engine_->stream().desk();
  store::StreamStore::Commit commit{.events = events_,
                                    .latest = desk.latest(),
                                    .durable = settings.flag(kJournal),
                                    .urgent = has_news_,
                                    .limits = history_limits(settings)};
  if (checkpoint || desk.revision() != desk_revision_) commit.desk = desk.take_changes();
  if (checkpoint) {
    note_checkpoint();
    commit.state = engine_->stream().save(kind == Checkpoint::kBrief);
    commit.terms = terms_of(config_);
  }
  store_.commit(commit, [&] {
    if (!events_.empty()) publish_(events_);
  });
  if (checkpoint) {
    checkpoint_cost_ = uptime() - checkpoint_at_;
    work_stored_ = work_at_checkpoint_;
  }
  desk_revision_ = desk.revision();
  has_news_ = false;
  events_.clear();
}

}  // namespace millwatch
