#pragma once

#include "pipeline/core/thinned.hpp"
#include "pipeline/sensors/pane_builder.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Everything that a stream learns from one baseline, and runs on the rows after it: scaling, panes and stages.
class Monitor final : private PaneListener {
 public:
  /// They outlive it.
  struct Surroundings {
    const Settings& settings;
    const SensorConfig& config;
    const Services& services;
    Results& results;
  };

  /// Learns from the panes before the slot `end`, and is then ready for the rows from there on.
  /// It publishes nothing, so it can be made beside an older monitor. Throws InputError.
  static std::unique_ptr<Monitor> fit(const Surroundings& around, Scaling scaling, const BaselineRows& rows,
                                      std::int64_t end);
  /// From model(), with empty windows.
  static std::unique_ptr<Monitor> adopt(const Surroundings& around, const std::string& model);
  /// From save().
  static std::unique_ptr<Monitor> restore(const Surroundings& around, const std::string& state);
  Monitor(const Surroundings& around, Scaling scaling);

  void add(const RowRun& rows) { panes_.add(rows, *this); }
  void add_suppressed(const RowRun& row) { panes_.add_suppressed(row, *this); }
  /// Call it after each message, so that no row waits to be scored.
  void drain() { panes_.drain(*this); }
  /// Judges what it can of the rows before the slot, as no more will come.
  void end_at(std::int64_t slot);
  /// The next row does not follow on from the baseline, and has these columns.
  void restart(const TagIndex& tags);

  /// From healthy rows that have these columns.
  void calibrate(const std::string& file, const BaselineRows& rows, const TagIndex& tags);

  /// What accept() would absorb. These three throw InputError, having changed nothing.
  std::string preview(const std::string& state) const { return propose(state).description; }
  std::string accept(TimePoint time, const std::string& state);
  std::string rezero(TimePoint time, const std::string& tag);
  /// Ends the alarms of tags that the settings no longer let in.
  void drop_unwatched_tags(TimePoint time);
  /// Throws InputError if the two have no measurement in common.
  void expect_same_plant(const Scaling& other) const;

  v1::Baseline& report() { return report_; }
  void describe(v1::ModelStatus& status) const;
  std::optional<std::int64_t> end_of_hop() const { return panes_.end(); }
  const Scaling& scaling() const { return scaling_; }
  const std::vector<const ScaledTag*>& with_sentinels() const { return with_sentinels_; }
  /// Of this stage, or else of the first that has any.
  std::vector<Normal> normals(std::string_view stage) const;
  void describe_states(const Period& period, v1::View& view) const;
  /// Holds the baseline's micro-clusters. Whoever discards the monitor must drop it.
  SpoolId training() const { return training_; }
  std::string model() const;
  void save(Packer& packer);

 private:
  void save_model(Packer& packer) const;
  void learn(const BaselineRows& rows, std::int64_t end);
  std::optional<Index> find_state(const std::string& name) const;
  Proposal propose(const std::string& state) const;
  void on_rows(const RowBlock& rows) override;
  void on_pane(const Pane& pane) override;
  void note_states(const Pane& pane);

  const SensorConfig& config_;
  const Services& services_;
  Scaling scaling_;
  std::vector<const ScaledTag*> with_sentinels_;
  std::vector<std::string> states_;
  v1::Baseline report_;
  SpoolId training_ = 0;
  PaneBuilder panes_;
  /// Each pane's shares, in the order of Stage::rows_by_state().
  Thinned state_shares_;
  std::vector<std::pair<std::string_view, std::unique_ptr<Stage>>> stages_;
};

}  // namespace millwatch::sensors
