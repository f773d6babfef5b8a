#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

namespace millwatch {

/// Carries items from any thread to one that waits in poll().
template <class Item>
class Mailbox {
 public:
  Mailbox() : descriptor_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }
  ~Mailbox() { close(descriptor_); }
  Mailbox(const Mailbox&) = delete;

  /// Readable while there are items.
  int descriptor() const { return descriptor_; }

  void post(Item item) {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) eventfd_write(descriptor_, 1);
    items_.push_back(std::move(item));
  }

  std::vector<Item> take() {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    if (!items_.empty()) eventfd_read(descriptor_, &count);
    return std::exchange(items_, {});
  }

 private:
  int descriptor_;
  std::mutex mutex_;
  std::vector<Item> items_;
};

}  // namespace millwatch
