// Many streams share one disk.
#include <gmock/gmock.h>

#include <thread>

#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/daemon.hpp"
#include "daemon/store/disk_turns.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/free_ports.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

TEST(CrowdedDisk, ChangesNoEventHoweverTheSenderIsPaced) {
  const std::jthread crowd([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(500us)) store::DiskTurns::shared().for_commit(uptime());
  });
  const TempDir folder;
  const Daemon daemon(load_config(folder.write("plant.yaml", mill() + "state_dir: state\n" + kFreePorts)),
                      *backend("cpu"));
  const History history({.tags = 12, .fault = demo::Fault::kStep}, 22);
  Sender sender(daemon.ingest_endpoint(), "mill");
  // In turn it waits for each answer, sends at a camera's pace, and sends in bursts.
  constexpr std::size_t kRows = 200;
  for (std::size_t i = 0; i * kRows < history.rows.header.dense().rows(); ++i) {
    send_rows(sender, slice(history.rows, i * kRows, (i + 1) * kRows), i % 12 == 0 ? kRows / 4 : kRows);
    if (i / 12 % 3 == 0) sender.drain();
    if (i / 12 % 3 == 1) std::this_thread::sleep_for(15ms);
  }
  sender.finish();
  const auto events = millwatch({"watch", "--from", daemon.control_endpoint(), "--since", "0", "--json", "--once"});
  EXPECT_EQ(as_json(parse_events(events.out)), unbroken_run(history.rows));
}

/// The share of `journal_limit` at which a new stream begins its first checkpoint.
double first_checkpoint_of(const std::string& name) {
  const TempDir folder;
  store::StreamStore store(folder.path());
  const std::string yaml = "streams:\n  " + name + ": {kind: sensors, journal_limit: 100KiB}\n";
  DurableStream stream(load_config(folder.write("plant.yaml", yaml)).streams.at(0), *backend("cpu"), store,
                       [](const auto&) {});
  stream.open({});
  for (int minute = 0; !store.draft(); minute += 100) {
    const DenseMessage rows = rows_from(minute, {"a", "b"}, std::vector<double>(200, 1));
    v1::stored::Input input = input_at(tick_now());
    *input.mutable_message() = rows.header;
    stream.push(input, rows.frame(), {});
    stream.commit();
    stream.tend_checkpoints();
  }
  return static_cast<double>(store.journal_bytes()) / (100 << 10);
}

TEST(CrowdedDisk, StreamsThatBeginTogetherSpreadTheirCheckpoints) {
  std::set<int> tenths;
  for (int i = 0; i < 16; ++i) tenths.insert(static_cast<int>(10 * first_checkpoint_of("mill-" + std::to_string(i))));
  EXPECT_GE(tenths.size(), 4);
  EXPECT_LT(*tenths.rbegin(), 9);
}

}  // namespace
}  // namespace millwatch::test
