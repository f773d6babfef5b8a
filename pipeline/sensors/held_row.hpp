#pragma once

#include <cereal/cereal.hpp>
#include <span>
#include <vector>

#include "pipeline/core/crew.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/intake/row_run.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors {

/// NaN if the value is one of the tag's sentinels.
double good_value(const ScaledTag& tag, double value);
/// The same of its value in a row of the grid, which may have none.
double good_value(const ScaledTag& tag, std::span<const double> row);

/// The last good value of each measurement, and whether it can still be believed.
class HeldRow {
 public:
  struct Output {
    /// As in a RowBlock. The ages must be 0 beforehand, as most stay so and are not written.
    std::span<float> values;
    std::span<std::uint32_t> ages;
    /// Gains the tags that are stale in any of the rows.
    Mask& stale;
    /// Where a slot's scaled row is wanted once more, with NaN for those that are stale, or else null.
    std::function<float*(std::int64_t slot)> sample = [](std::int64_t) { return nullptr; };
  };

  explicit HeldRow(const std::vector<ScaledTag>& tags);

  /// Returns at least the greatest of the ages, which is 0 only if they all are.
  std::uint32_t take(const RowRun& rows, const Output& out, const Crew& crew = kAlone);
  void report_frozen(Pane& pane) const;
  /// It looks up the tags' columns anew too.
  void forget();

  template <class Archive>
  void serialize(Archive& archive) {
    const auto each = [&](auto field) {
      for (Part& part : parts_) {
        const std::span values = std::span(part.*field).first(part.size);
        archive(cereal::binary_data(values.data(), values.size_bytes()));
      }
    };
    each(&Part::value);
    each(&Part::age);
    each(&Part::repeats);
  }

 private:
  template <class T>
  using Field = std::array<T, kPartColumns>;

  /// Some neighbouring tags, with an array for each field, so that its loop is vectorised.
  struct alignas(64) Part {
    void take(const RowRun& rows, const Output& out, std::span<const ScaledTag> all);
    /// Returns as HeldRow::take() does.
    std::uint32_t take_row(const double* values, float* scaled, std::uint32_t* ages, std::uint32_t* stale);
    bool frozen(std::size_t j) const { return repeats[j] > most_repeats[j]; }
    bool is_stale(std::size_t j) const { return age[j] > hold[j] || frozen(j) || std::isnan(value[j]); }

    Field<std::uint32_t> column;
    Field<double> median;
    Field<double> per_unit;
    Field<std::uint32_t> hold;
    Field<std::uint32_t> most_repeats;

    /// NaN before the first.
    Field<double> value;
    Field<std::uint32_t> age;
    /// The rows from the value's first coming to its last, without long dropouts. Zeros are not counted.
    Field<std::uint32_t> repeats;

    std::size_t first;
    std::size_t size;
    std::vector<std::size_t> with_sentinels;
    /// Of the last rows.
    std::uint32_t oldest;
  };

  const std::vector<ScaledTag>& tags_;
  std::vector<Part> parts_;
};

}  // namespace millwatch::sensors
