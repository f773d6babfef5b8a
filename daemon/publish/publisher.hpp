#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>

#include "daemon/access/gate.hpp"
#include "daemon/publish/records.hpp"
#include "daemon/store/database.hpp"

namespace millwatch {

/// The last point of each trend, by stream, name and subject.
using LastTrends = std::map<std::tuple<std::string, std::string, std::string>, v1::Event>;

/// How many alarms are current, by stream, kind and state.
using AlarmCounts = std::map<std::tuple<std::string, v1::Alarm::Kind, v1::Alarm::State>, int>;

/// The way out: the PUB socket with its heartbeat, and what the events so far add up to. It never waits for a
/// console. Every method may be called from any thread.
class Publisher final : public Records {
 public:
  Publisher(zmq::context_t& context, const Settings& settings, const Gate& gate, std::uint64_t run);

  const std::string& endpoint() const { return endpoint_; }

  /// Cuts every subscriber off, so that each has to show its key again. Consoles then fetch what they missed.
  void hang_up();

  /// Takes up a stream where its store has got to. Nothing may write to that meanwhile.
  void add_stream(const std::string& stream, const store::Database& database);
  /// Of a stream that is removed. Consoles can still catch up on it.
  void drop_trends(const std::string& stream);
  /// Forgets all of it, and lets go of its database.
  void drop_stream(const std::string& stream);
  /// They have been committed.
  void publish(const std::vector<v1::Event>& events);
  /// The one alarm of a stream that could not be, while it stands. It has no number, so each heartbeat repeats it.
  void set_unstored(const std::string& stream, std::optional<v1::Event> alarm);

  /// In a cluster: the other workers' part of the heartbeats that go out.
  void set_others(v1::Heartbeat others);

  v1::Heartbeat heartbeat() const;
  /// The heartbeat and the alarms, as of one moment.
  v1::Status status() const;
  AlarmCounts alarm_counts() const;
  LastTrends trends() const;
  /// Of one without a subject.
  std::optional<double> last_value(const std::string& stream, const std::string& trend) const;
  std::optional<TimePoint> first_trend(const std::string& stream) const;
  /// Null if it has none.
  std::shared_ptr<const v1::Event> unstored_of(const std::string& stream) const;
  std::uint64_t latest_of(const std::string& topic) const;

  std::vector<v1::Event> alarms() const override;
  std::uint64_t alarm_revision() const override;
  std::vector<std::string> streams() const override;
  Cursor latest() const override;
  std::vector<store::StoredEvent> stored_in(const std::vector<Stretch>& stretches) const override;

 private:
  using SharedEvent = std::shared_ptr<const v1::Event>;

  zmq::socket_t new_socket() const;
  /// These three, with the lock held.
  void note(const v1::Event& event);
  v1::Heartbeat own_heartbeat() const;
  /// By id. They are shared, so that the lock need not be held while very many are copied.
  std::vector<SharedEvent> current_alarms() const;

  zmq::context_t& context_;
  const Gate& gate_;
  /// Held while a database is read, and taken before the other.
  mutable std::mutex reading_;
  mutable std::mutex mutex_;
  zmq::socket_t socket_;
  std::string endpoint_;
  v1::Heartbeat heartbeat_;
  v1::Heartbeat others_;
  /// By stream.
  std::map<std::string, const store::Database*> databases_;
  std::map<std::string, SharedEvent> unstored_;
  std::map<std::string, TimePoint> first_trends_;
  /// By id.
  std::map<std::string, SharedEvent> alarms_;
  /// Of those.
  AlarmCounts counts_;
  std::uint64_t alarm_revision_ = 0;
  LastTrends trends_;
  std::jthread thread_;
};

}  // namespace millwatch
