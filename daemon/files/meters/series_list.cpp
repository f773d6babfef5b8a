#include "daemon/files/meters/series_list.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millwatch::files {
namespace {

constexpr std::size_t kMostSeries = 2'000'000;

void refuse_too_many(std::size_t count, Place place) {
  if (count <= kMostSeries) return;
  refuse(place, fmt::format("there are more than {} meters, which is the most in one stream; export fewer, or set "
                            "tag_column if another column names them",
                            kMostSeries));
}

}  // namespace

std::uint32_t NameList::look_up(std::string_view text) {
  auto known = numbers_.find(text);
  if (known == numbers_.end()) {
    known = numbers_.emplace(names_.emplace_back(text), followers_.size()).first;
    followers_.push_back(0);
  }
  return followers_[latest_] = known->second;
}

std::uint32_t SeriesList::add_name(std::string_view cell, Place place) {
  const bool plain = std::ranges::all_of(cell, [](char c) { return c >= ' ' && c <= '~' && c != '"'; });
  const std::uint32_t name = plain ? names_.add(cell) : names_.add(to_name(cell, place));
  if (name == first_of_name_.size()) {
    first_of_name_.push_back(kNoSeries);
    refuse_too_many(names_.size(), place);
  }
  return name;
}

std::uint32_t SeriesList::add_form(const Form& form) {
  const auto [known, is_new] = form_numbers_.try_emplace(form, forms_.size());
  if (is_new) forms_.push_back(form);
  return known->second;
}

std::uint32_t SeriesList::add(std::uint32_t name, std::uint32_t form, Place place, Duration lead) {
  for (std::uint32_t i = first_of_name_[name]; i != kNoSeries; i = series_[i].next_of_name) {
    Series& series = series_[i];
    if (series.form != form) continue;
    if (series.place.file.data() != place.file.data()) {
      series.in_several_files = true;
      if (series.lead != lead) series.lead = {};
    }
    return i;
  }
  series_.push_back({.name = name, .form = form, .next_of_name = first_of_name_[name], .place = place, .lead = lead});
  refuse_too_many(series_.size(), place);
  return first_of_name_[name] = series_.size() - 1;
}

}  // namespace millwatch::files
