#include "daemon/config/yaml_source.hpp"

#include <fmt/core.h>
#include <utf8.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::streamsize kLargestFile = 8 << 20;

/// At a stray comma between documents, yaml-cpp 0.7 finds empty ones for ever.
class StallCheck final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int start_ = -1;
};

std::vector<YAML::Node> load_all(const std::string& text) {
  std::istringstream in(text);
  YAML::Parser parser(in);
  for (StallCheck check; parser.HandleNextDocument(check);) {
  }
  return YAML::LoadAll(text);
}

bool is_pair(const YAML::Node& node) {
  return node.IsSequence() && node.size() == 2 && node[0].IsScalar() && node[1].IsScalar();
}

std::vector<std::string> raw_words_of(const YamlEntry& entry, const Setting& setting) {
  if (entry.value.IsMap()) {
    throw InputError(
        fmt::format("{}: {} has keys below it; use {}", entry.where, printable(entry.key), setting.expectation()));
  }
  if (entry.value.IsNull()) return {};
  if (entry.value.IsScalar()) return {entry.value.Scalar()};
  std::vector<std::string> words;
  for (const auto& item : entry.value) {
    if (setting.type == Setting::kPeriods && is_pair(item)) {
      words.push_back(item[0].Scalar() + " to " + item[1].Scalar());
    } else if (item.IsScalar()) {
      words.push_back(item.Scalar());
    } else {
      throw InputError(fmt::format("{}: an item of {} is not plain text; {}", entry.where, printable(entry.key),
                                   setting.takes.empty() ? "put it in quotes" : "use " + setting.expectation()));
    }
  }
  return words;
}

/// They end up in events, which hold UTF-8 only.
std::vector<std::string> words_of(const YamlEntry& entry, const Setting& setting) {
  std::vector<std::string> words = raw_words_of(entry, setting);
  const auto is_text = [](const std::string& word) { return utf8::is_valid(word.begin(), word.end()); };
  if (is_text(entry.key) && std::ranges::all_of(words, is_text)) return words;
  throw InputError(fmt::format("{}: {} has text that is not UTF-8; save the file as UTF-8", entry.where, setting.key));
}

}  // namespace

YamlSource YamlSource::from_file(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> block{}; in && std::ssize(text) <= kLargestFile;) {
    text.append(block.data(), in.read(block.data(), block.size()).gcount());
  }
  if (!in.is_open() || in.bad())
    throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  if (std::ssize(text) > kLargestFile) {
    throw InputError(fmt::format("{}: a settings file may take up to {}", file.string(), format_bytes(kLargestFile)));
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');  // yaml-cpp ignores a lone CR
  return {text, file.string(), true};
}

YamlSource YamlSource::from_argument(const std::string& value) { return {value, "--set", false}; }

YamlSource::YamlSource(const std::string& text, std::string name, bool is_file)
    : name_(std::move(name)), is_file_(is_file) {
  std::vector<YAML::Node> documents;
  try {
    documents = load_all(text);
  } catch (const YAML::Exception& error) {
    throw InputError(
        fmt::format("{}: this is not valid YAML ({}); write 'key: value' with plain spaces, indent with "
                    "spaces and not tabs, and quote text that has special characters",
                    where(error.mark), printable(error.msg)));
  }
  for (const YAML::Node& document : documents) {
    if (document.IsNull()) continue;
    if (!root_.IsNull())
      throw InputError(where(document.Mark()) + ": a second YAML document starts here; remove the '---'");
    root_ = document;
  }
}

std::string YamlSource::where(const YAML::Mark& mark) const {
  return is_file_ ? fmt::format("{}:{}", name_, mark.line + 1) : name_;
}

std::vector<YamlEntry> YamlSource::entries(const YamlEntry& mapping) const {
  if (mapping.value.IsNull()) return {};
  if (!mapping.value.IsMap()) {
    throw InputError(fmt::format("{}: {} must hold lines of the form 'key: value', with a space after the colon",
                                 mapping.where, mapping.key.empty() ? "the file" : printable(mapping.key)));
  }
  std::vector<YamlEntry> entries;
  std::map<std::string, std::string> seen;
  for (const auto& pair : mapping.value) {
    const YamlEntry& entry =
        entries.emplace_back(YamlEntry{pair.first.Scalar(), pair.second, where(pair.first.Mark())});
    if (const auto [first, is_new] = seen.emplace(entry.key, entry.where); !is_new) {
      throw InputError(
          fmt::format("{}: '{}' is already given at {}; keep one", entry.where, printable(entry.key), first->second));
    }
  }
  return entries;
}

void YamlSource::apply(const YamlEntry& entry, Settings& settings) const {
  const bool is_group = std::ranges::any_of(
      settings.schema(), [&](const Setting* setting) { return setting->key.starts_with(entry.key + "."); });
  if (is_group) {
    for (YamlEntry& inner : entries(entry)) {
      inner.key = entry.key + "." + inner.key;
      apply(inner, settings);
    }
    return;
  }
  const auto by_name = std::ranges::find_if(settings.schema(), [&](const Setting* setting) {
    return setting->type == Setting::kByName && entry.key.substr(0, entry.key.find('.')) == setting->key;
  });
  if (by_name != settings.schema().end()) return apply_by_name(entry, **by_name, settings);
  const Setting& setting = settings.find(entry.key, entry.where);
  if (is_file_ && settings.has(setting)) {
    throw InputError(fmt::format("{}: {} is given twice; keep one", entry.where, entry.key));
  }
  std::vector<std::string> words = words_of(entry, setting);
  for (std::string& word : words) {
    const bool is_path = setting.type == Setting::kPath || setting.type == Setting::kPaths;
    if (is_file_ && is_path && !word.empty()) word = std::filesystem::path(name_).parent_path() / word;
  }
  settings.set(setting, std::move(words), entry.where);
}

/// "key: {name: value}", "key.name: value", or "key: value" for every name.
void YamlSource::apply_by_name(const YamlEntry& entry, const Setting& setting, Settings& settings) const {
  if (entry.key != setting.key) {
    return settings.set_named(setting,
                              {entry.key.substr(setting.key.size() + 1), words_of(entry, setting), entry.where});
  }
  if (!entry.value.IsMap()) return settings.set_named(setting, {"*", words_of(entry, setting), entry.where});
  for (const YamlEntry& line : entries(entry)) {
    settings.set_named(setting, {line.key, words_of(line, setting), line.where});
  }
}

}  // namespace millwatch
