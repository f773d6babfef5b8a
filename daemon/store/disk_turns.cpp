#include "daemon/store/disk_turns.hpp"

#include <algorithm>

namespace millwatch::store {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSpacing = 2ms;
constexpr Duration kLongestWait = 200ms;
constexpr Duration kLongestGivingWay = 10ms;

}  // namespace

DiskTurns& DiskTurns::shared() {
  static DiskTurns turns;
  return turns;
}

Duration DiskTurns::for_commit(Duration now) {
  const std::lock_guard lock(mutex_);
  return last_ = std::clamp(last_ + kSpacing, now, now + kLongestWait);
}

DiskTurns::Turn DiskTurns::for_checkpoint(double others) {
  const std::lock_guard lock(mutex_);
  return static_cast<double>(checkpoint_.use_count() - 1) <= others ? checkpoint_ : nullptr;
}

DiskTurns::Turn DiskTurns::for_alarm() {
  const std::lock_guard lock(mutex_);
  ++alarms_;
  return {this, [](DiskTurns* turns) {
            const std::lock_guard ending(turns->mutex_);
            if (--turns->alarms_ == 0) turns->alarm_stored_.notify_all();
          }};
}

void DiskTurns::give_way() {
  std::unique_lock lock(mutex_);
  alarm_stored_.wait_for(lock, kLongestGivingWay, [this] { return alarms_ == 0; });
}

}  // namespace millwatch::store
