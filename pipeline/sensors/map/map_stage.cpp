#include "pipeline/sensors/map/map_stage.hpp"

#include <algorithm>

#include "pipeline/core/state.hpp"
#include "pipeline/sensors/baseline/row_sample.hpp"
#include "pipeline/sensors/baseline/states.hpp"
#include "pipeline/sensors/map/map_training.hpp"

namespace millwatch::sensors::map {
namespace {

constexpr StateFormat kFormat{"map", 1};
constexpr StateFormat kModelFormat{"map model", 1};

constexpr Setting kSize{.key = "map.size",
                        .type = Setting::kInteger,
                        .fallback = "20",
                        .least = "2",
                        .most = "64",
                        .help = "The units along each side of the map."};
constexpr Setting kMethod{.key = "map.method",
                          .type = Setting::kChoice,
                          .fallback = "batch",
                          .choices = "batch, online",
                          .help = "Train on all rows at once, or on one after the other."};
constexpr Setting kEpochs{.key = "map.epochs",
                          .type = Setting::kInteger,
                          .fallback = "30",
                          .least = "1",
                          .most = "1000",
                          .help = "The passes over the training rows."};

constexpr Index kSampleValues = Index{1} << 21;
constexpr Index kLeastSampleRows = 2048;
constexpr Index kMostSampleRows = 15000;
/// Keep the events small.
constexpr Index kMostPlaneValues = Index{1} << 18;
constexpr std::int64_t kMostSteps = 1024;

/// Each takes the tag's last value, or before the first its median.
void fill_gaps(Samples& rows) {
  rows.row(0) = rows.row(0).isNaN().select(0, rows.row(0));
  for (Index i = 1; i < rows.rows(); ++i) rows.row(i) = rows.row(i).isNaN().select(rows.row(i - 1), rows.row(i));
}

class MapStage final : public Stage {
 public:
  explicit MapStage(const StageContext& context)
      : context_(context),
        patience_(full_patience(context.scaling.tags)),
        dropped_(dropped_tags(context.scaling, context.config)),
        gaps_(context.kernels, context.config.interval),
        som_(context.kernels.som()) {}

  void fit(const Training& training, const BaselineRows& rows, v1::Baseline& report) override {
    const Settings& settings = context_.settings;
    RowSample sample(context_, rows, patience_,
                     std::clamp(kSampleValues / std::ssize(patience_), kLeastSampleRows, kMostSampleRows));
    fill_gaps(sample.values);
    grid_ = train_map(*som_, sample.values,
                      {static_cast<int>(settings.integer(kSize)), static_cast<int>(settings.integer(kEpochs)),
                       settings.text(kMethod) == "online"});
    const MapQuality quality(*som_, grid_, sample.values);
    v1::OperatingMap& map = *report.mutable_map();
    map.set_width(grid_.width);
    map.set_height(grid_.height);
    for (const float distance : u_matrix(grid_)) map.add_u_matrix(distance);
    map.mutable_hits()->Assign(quality.hits.begin(), quality.hits.end());
    map.set_quantisation_error(quality.quantisation_error);
    map.set_topographic_error(quality.topographic_error);
    add_states(map, training);
    add_planes(map);
  }

  void rezero(Index tag) override { rezeroed_.push_back(tag); }

  void on_rows(const RowBlock& block) override {
    Indices hidden = dropped_;
    hidden.insert(hidden.end(), rezeroed_.begin(), rezeroed_.end());
    gaps_.take(block, patience_, hidden);
    const std::span<const Placing> placings = som_->place(gaps_.values());
    const std::int64_t stride = (context_.config.hop - 1) / kMostSteps + 1;
    const auto tags = static_cast<double>(patience_.size());
    for (std::size_t i = 0; i < placings.size(); ++i) {
      find_gaps(gaps_.row(i), missing_);
      error_ += placings[i].distance * tags / (tags - static_cast<double>(missing_.size()));
      if (rows_++ % stride == 0) step_to(gaps_.times()[i], placings[i].best);
    }
  }

  void on_pane(const Pane& pane) override {
    if (rows_ == 0) return;
    EventLog& events = context_.results.events;
    events.trend(pane.end, {.name = "quantisation_error", .value = error_ / static_cast<double>(rows_), .rows = rows_});
    *events.add(pane.end).mutable_path() = std::exchange(path_, {});
    error_ = 0;
    rows_ = 0;
  }

  void save_model(Packer& packer) override { packer.add(kModelFormat, grid_, rezeroed_); }
  void adopt(const std::string& model) override {
    unpack(kModelFormat, model, grid_, rezeroed_);
    som_->load(grid_);
  }
  void save(Packer& packer) const override { packer.add(kFormat, gaps_, path_, error_, rows_); }
  void restore(const std::string& state) override { unpack(kFormat, state, gaps_, path_, error_, rows_); }

 private:
  void add_states(v1::OperatingMap& map, const Training& training) const {
    Table distances(std::ssize(training.states), grid_.units());
    for (Index s = 0; s < distances.rows(); ++s) {
      const Column centre = median_of(training.clusters, training.states[s]).transpose();
      distances.row(s) = (planes_of(grid_).cast<double>().colwise() - centre).abs().colwise().sum();
    }
    for (const auto& unit : distances.colwise()) map.add_states(std::ranges::min_element(unit) - unit.begin());
  }

  /// If there is no room for all, those of the tags that differ most over the map.
  void add_planes(v1::OperatingMap& map) const {
    const auto planes = planes_of(grid_);
    Indices shown = ranking((planes.rowwise().maxCoeff() - planes.rowwise().minCoeff()).cast<double>().transpose());
    shown.resize(std::min(planes.rows(), kMostPlaneValues / planes.cols()));
    std::ranges::sort(shown);
    for (const Index j : shown) {
      const ScaledTag& tag = context_.scaling.tags[j];
      v1::OperatingMap::Plane& plane = *map.add_planes();
      plane.set_tag(tag.name);
      plane.set_scale(tag.scale);
      for (const float weight : planes.row(j)) plane.add_values(static_cast<float>(tag.median + weight * tag.scale));
    }
  }

  void step_to(TimePoint time, int unit) {
    const auto x = static_cast<std::uint32_t>(unit % grid_.width);
    const auto y = static_cast<std::uint32_t>(unit / grid_.width);
    if (!path_.steps().empty() && path_.steps().rbegin()->x() == x && path_.steps().rbegin()->y() == y) return;
    v1::MapPath::Step& step = *path_.add_steps();
    set_time(*step.mutable_time(), time);
    step.set_x(x);
    step.set_y(y);
  }

  StageContext context_;
  Patience patience_;
  Indices dropped_;
  Gaps gaps_;
  Indices missing_;
  std::unique_ptr<Som> som_;
  SomGrid grid_;
  /// The map has their old zero points, so rows are placed without them.
  Indices rezeroed_;

  /// Of the open pane.
  v1::MapPath path_;
  double error_ = 0;
  std::uint64_t rows_ = 0;
};

}  // namespace

StageType stage_type() {
  return {"map",
          {&kSize, &kMethod, &kEpochs},
          {"quantisation_error"},
          [](const StageContext& context) -> std::unique_ptr<Stage> { return std::make_unique<MapStage>(context); }};
}

}  // namespace millwatch::sensors::map
