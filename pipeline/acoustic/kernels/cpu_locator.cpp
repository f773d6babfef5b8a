#include "pipeline/acoustic/kernels/search.hpp"

namespace millwatch::acoustic {
namespace {

struct OneThread {
  template <class Rate>
  static Lowest lowest(int count, Rate rate) {
    Lowest best = rate(0);
    for (int item = 1; item < count; ++item) {
      if (const Lowest found = rate(item); found.beats(best)) best = found;
    }
    return best;
  }

  template <class Test, class Act>
  static void each_where(int count, Test test, Act act) {
    for (int item = 0; item < count; ++item) {
      if (test(item)) act(item);
    }
  }
};

class CpuLocator final : public Locator {
 public:
  std::vector<Fix> locate(const Search& search, std::span<const Arrival> arrivals,
                          std::span<const int> starts) override {
    std::vector<Fix> fixes;
    for (std::size_t i = 0; i + 1 < starts.size(); ++i)
      fixes.push_back(PositionSearch<OneThread>(search, &arrivals[starts[i]], starts[i + 1] - starts[i]).run());
    return fixes;
  }
};

}  // namespace

std::unique_ptr<Locator> cpu_locator() { return std::make_unique<CpuLocator>(); }

}  // namespace millwatch::acoustic
