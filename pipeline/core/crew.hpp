#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace millwatch {

/// Shares a job among processors, since a pipeline has no thread. This one works alone.
class Crew {
 public:
  virtual ~Crew() = default;

  /// Calls `work(part)` for each part, perhaps at the same time, and returns when all are done.
  /// `values` is how many numbers the whole job goes through. It throws what the first part that failed threw.
  template <class Work>
  void share(std::size_t parts, std::size_t values, const Work& work) const {
    if (parts > 1 && values >= kLeastValues) return spread(parts, std::cref(work));
    for (std::size_t part = 0; part < parts; ++part) work(part);
  }

  /// The same for items that are each too small to be a part.
  template <class Work>
  void share_items(std::size_t items, std::size_t values_each, const Work& work) const {
    share((items + kPartItems - 1) / kPartItems, items * values_each, [&](std::size_t part) {
      for (std::size_t item = part * kPartItems; item < std::min((part + 1) * kPartItems, items); ++item) work(item);
    });
  }

  /// Does `own` on the calling thread, and `other` perhaps at the same time. Both end before either throws.
  void side_by_side(std::size_t values, const std::function<void()>& own, const std::function<void()>& other) const {
    values >= kLeastValues ? fork(own, other) : Crew::fork(own, other);
  }

  /// Leaves `work`, which must own all that it uses, to a free processor. Call the result once, or never: it waits for
  /// the work, or does it if nobody has begun.
  virtual std::function<void()> hand_off(std::function<void()> work) const { return work; }

 private:
  /// Fewer are done before another processor has woken.
  static constexpr std::size_t kLeastValues = 1 << 17;
  static constexpr std::size_t kPartItems = 256;

  virtual void spread(std::size_t parts, const std::function<void(std::size_t)>& work) const {
    for (std::size_t part = 0; part < parts; ++part) work(part);
  }
  virtual void fork(const std::function<void()>& own, const std::function<void()>& other) const {
    own();
    other();
  }
};

inline const Crew kAlone;

/// Wide rows are shared out in parts of so many columns, whose state fits a processor's first cache.
inline constexpr std::size_t kPartColumns = 256;

constexpr std::size_t parts_of(std::size_t columns) { return (columns + kPartColumns - 1) / kPartColumns; }

}  // namespace millwatch
