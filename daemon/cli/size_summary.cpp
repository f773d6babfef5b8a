#include "daemon/cli/size_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "daemon/publish/baseline_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::size_t kMostFrames = 10;
constexpr int kMostBars = 12;
constexpr auto kFrameRow = "{:>9} {:>8} {:>8} {:>8}  {}";
constexpr auto kSizeRow = "  {:<10} {:>8} {:>8} {:>8} {:>6}";

std::string condition_text(v1::Frame::Condition condition) { return lower_case(v1::Frame::Condition_Name(condition)); }

void add_sizes(const v1::Distribution& sizes, std::vector<std::string>& lines) {
  lines.push_back(fmt::format("{} in {}, with border correction, in {}:", count_of(sizes.count(), "particle"),
                              count_of(sizes.frames(), "frame"), sizes.unit()));
  lines.push_back(fmt::format(kSizeRow, "", "D10", "D50", "D90", "Span"));
  for (const auto& [name, by] :
       {std::pair("By number", &sizes.by_number()), std::pair("By volume", &sizes.by_volume())}) {
    lines.push_back(fmt::format(kSizeRow, name, rough_amount(by->d10()), rough_amount(by->d50()),
                                rough_amount(by->d90()), fmt::format("{:.2f}", by->span())));
  }
  lines.push_back(fmt::format("  Means: D[1,0] {}, D[3,2] {}, D[4,3] {}", rough_amount(sizes.d1_0()),
                              rough_amount(sizes.d3_2()), rough_amount(sizes.d4_3())));

  const int classes = sizes.edges_size() - 1;
  const int each = (classes + kMostBars - 1) / kMostBars;
  for (int first = 0; first < classes; first += each) {
    const int end = std::min(first + each, classes);
    const auto& shares = sizes.by_number().shares();
    const double share = std::accumulate(shares.begin() + first, shares.begin() + end, 0.0);
    lines.push_back(fmt::format("  {:>7} to {:<7} {:5.1f}%  {}", rough_amount(sizes.edges(first)),
                                rough_amount(sizes.edges(end)), 100 * share,
                                std::string(std::lround(60 * share), '#')));
  }
}

}  // namespace

void SizeSummary::add(const v1::Event& event) {
  if (event.has_frame()) add_frame(event.frame());
  if (event.has_baseline()) baseline_ = event.baseline();
  if (event.has_alarm()) alarms_.add(event);
  const v1::Trend& trend = event.trend();
  if (trend.name() == "brightness") {
    ++windows_;
    frames_in_windows_ = frames_;
  }
  if (trend.name() == "dissimilarity") ++compared_;
  if (trend.name() != "d50") return;
  last_d50_ = trend.value();
  // Earlier windows are not full yet.
  if (sized_++ == 0 || std::cmp_less_equal(windows_, config_.panes)) first_d50_ = last_d50_;
}

void SizeSummary::add_frame(const v1::Frame& frame) {
  ++conditions_[frame.condition()];
  if (++frames_ <= kMostFrames || all_) {
    const auto size = [&](double value) { return frame.count() > 0 ? rough_amount(value) : "-"; };
    const std::string remark =
        frame.condition() == v1::Frame::GOOD ? "" : " (" + condition_text(frame.condition()) + ")";
    frame_lines_.push_back(fmt::format(kFrameRow, frame.count(), size(frame.d10()), size(frame.d50()),
                                       size(frame.d90()), frame.name() + remark));
  }
  if (frame.condition() != v1::Frame::GOOD && frame.condition() != v1::Frame::BLANK) return;
  ++usable_;
  for (const v1::Particle& p : frame.particles()) {
    if (3 * p.width() > frame.width() || 3 * p.height() > frame.height()) ++huge_;
    if (p.stuck() || p.lingering()) continue;
    const double weight = images::border_weight(p.width(), p.height(), frame.width(), frame.height());
    sizes_.add(p.pixels(), std::min(weight, config_.border_weight_limit));
  }
}

std::string SizeSummary::course() const {
  return fmt::format("D50 by number went from {} in the first window to {} in the last.",
                     rough_amount(first_d50_, config_.scale.unit), rough_amount(last_d50_, config_.scale.unit));
}

std::string SizeSummary::headline() const {
  std::string text = fmt::format("{} in {}", alarms_.count() == 0 ? "No alarms" : count_of(alarms_.count(), "alarm"),
                                 count_of(windows_, "window"));
  if (sized_ < windows_)
    text += fmt::format("; {} had too few particles for their sizes to be judged", windows_ - sized_);
  if (baseline_) text += fmt::format("; {} compared with the baseline", compared_);
  if (frames_in_windows_ < frames_)
    text += fmt::format("; the last {} did not fill a hop", count_of(frames_ - frames_in_windows_, "frame"));
  return text + (alarms_.count() == 0 ? "." : ":");
}

std::vector<std::string> SizeSummary::lines() const {
  std::vector<std::string> lines{
      "", fmt::format(kFrameRow, "Particles", "D10", "D50", "D90", "Frame (by number, in " + config_.scale.unit + ")")};
  lines.insert(lines.end(), frame_lines_.begin(), frame_lines_.end());
  if (frames_ > frame_lines_.size())
    lines.push_back(fmt::format("  and {} more (--all shows each)", frames_ - frame_lines_.size()));
  lines.emplace_back();
  for (const auto& [condition, frames] : conditions_) {
    if (condition == v1::Frame::GOOD) continue;
    lines.push_back(fmt::format("{} {} {}{}.", count_of(frames, "frame"), frames == 1 ? "is" : "are",
                                condition_text(condition),
                                condition == v1::Frame::BLANK ? "" : ", and left out of what follows"));
  }
  if (sizes_.count() > 0) {
    add_sizes(sizes_.describe(usable_, config_.scale), lines);
  } else if (usable_ == 0) {
    lines.emplace_back("No frame is usable, so there are no sizes.");
  } else {
    lines.push_back(
        fmt::format("No particles were found, of {} pixels or more and clear of the border.", config_.recipe.min_area));
  }
  if (huge_ > 0) {
    lines.push_back(fmt::format(
        "{} {} over a third of the frame. Look with --outlines: if that is the rim of the window, set roi within it.",
        count_of(huge_, "particle"), huge_ == 1 ? "spans" : "span"));
  }
  if (std::cmp_greater_equal(sized_, 2 * config_.panes)) lines.push_back(course());
  lines.emplace_back();
  if (baseline_) {
    std::ranges::move(describe_baseline(*baseline_), std::back_inserter(lines));
  } else {
    lines.emplace_back(
        "There are too few frames or particles to learn a baseline from. To compare them with others, use --baseline.");
  }
  lines.push_back(headline());
  std::ranges::move(alarms_.lines(false), std::back_inserter(lines));
  return lines;
}

}  // namespace millwatch::cli
