#pragma once

#include <gmock/gmock.h>

#include <random>

#include "daemon/store/stream_store.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {

inline std::string random_bytes(std::size_t size, int seed) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, [random = std::mt19937(seed)]() mutable { return static_cast<char>(random()); });
  return bytes;
}

class Store : public testing::Test {
 protected:
  void append(const std::string& frame) {
    v1::stored::Input input;
    input.mutable_message()->set_run(7);
    input.mutable_message()->set_sequence(++sequence);
    store->append(input, std::as_bytes(std::span(frame)));
  }
  void commit(int trends = 0, std::optional<std::string> state = {}, store::HistoryLimits limits = {}) {
    std::vector<v1::Event> events(trends);
    for (v1::Event& event : events) {
      event.set_stream("mill");
      event.mutable_trend()->set_name("a trend");
      event.set_sequence(++latest["trend/mill"]);
    }
    store->commit({.events = events, .latest = latest, .state = std::move(state), .limits = limits});
  }
  /// It leaves the inputs with the kernel, and the database alone.
  void commit_lightly() { store->commit({.events = {}, .latest = latest, .durable = false}); }
  /// Closing writes nothing, so this is what a kill leaves.
  void reopen() {
    store.reset();
    store.emplace(folder.path());
  }
  std::vector<std::string> frames() const {
    std::vector<std::string> all;
    store->replay([&](auto, const auto&, auto frame) {
      all.emplace_back(reinterpret_cast<const char*>(frame.data()), frame.size());
    });
    return all;
  }
  std::vector<store::StoredEvent> history() const { return store->database().events_after("trend/mill", 0, 100'000); }

  TempDir folder;
  std::optional<store::StreamStore> store{folder.path()};
  std::uint64_t sequence = 0;
  Cursor latest;
};

}  // namespace millwatch::test
