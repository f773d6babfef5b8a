#include "daemon/store/spool_folder.hpp"

#include <algorithm>

#include "daemon/store/errors.hpp"

namespace millwatch::store {
namespace {

constexpr std::string_view kPrefix = "spool-";

std::string read_block(const RecordFile& file, std::uint64_t& offset, std::uint64_t block) {
  std::optional<Record> record = file.read(offset);
  if (record && record->number == block) return std::move(record->body);
  throw Damaged(file.path(), fmt::format("block {} is missing, cut short or changed", block + 1));
}

}  // namespace

SpoolFolder::SpoolFolder(std::filesystem::path folder, const Lengths& lengths) : folder_(std::move(folder)) {
  for (const auto& [id, length] : lengths) {
    Spool& spool = add(id);
    for (std::uint64_t block = 0, offset = 0; block < length; ++block) {
      read_block(spool.file, offset, block);
      spool.offsets.push_back(offset);
    }
    spool.file.end_at(spool.offsets.back());
  }
}

SpoolFolder::Spool& SpoolFolder::add(SpoolId id) {
  return spools_.emplace(id, Spool{RecordFile(folder_ / fmt::format("{}{}", kPrefix, id))}).first->second;
}

SpoolId SpoolFolder::open() {
  const SpoolId id = spools_.empty() ? 1 : spools_.rbegin()->first + 1;
  add(id);
  return id;
}

void SpoolFolder::append(SpoolId id, std::string_view block) {
  Spool& spool = spools_.at(id);
  spool.file.append(blocks(id), {}, block);
  spool.offsets.push_back(spool.file.end());
}

std::string SpoolFolder::read(SpoolId id, std::size_t block) const {
  std::uint64_t offset = spools_.at(id).offsets.at(block);
  return read_block(spools_.at(id).file, offset, block);
}

void SpoolFolder::drop_all() {
  for (auto& [id, spool] : spools_) spool.dropped = true;
}

SpoolFolder::Lengths SpoolFolder::lengths() const {
  Lengths lengths;
  for (const auto& [id, spool] : spools_) {
    if (!spool.dropped) lengths[id] = blocks(id);
  }
  return lengths;
}

std::vector<std::filesystem::path> SpoolFolder::grown_since(const Lengths& checkpointed) const {
  std::vector<std::filesystem::path> files;
  for (const auto& [id, length] : lengths()) {
    if (length > (checkpointed.contains(id) ? checkpointed.at(id) : 0)) files.push_back(spools_.at(id).file.path());
  }
  return files;
}

void SpoolFolder::sweep(const Lengths& checkpointed) {
  std::erase_if(spools_,
                [&](const auto& entry) { return entry.second.dropped && !checkpointed.contains(entry.first); });
  std::error_code ignored;  // the next sweep tries again
  for (const auto& file : std::filesystem::directory_iterator(folder_, ignored)) {
    const auto is_it = [&](const auto& entry) { return entry.second.file.path() == file.path(); };
    if (file.path().filename().string().starts_with(kPrefix) && std::ranges::none_of(spools_, is_it)) {
      shredder_.remove(file.path());
    }
  }
}

void SpoolFolder::rewind(const Lengths& lengths) {
  for (auto& [id, spool] : spools_) {
    spool.dropped = !lengths.contains(id);
    if (spool.dropped) continue;
    spool.offsets.resize(lengths.at(id) + 1);
    spool.file.end_at(spool.offsets.back());
  }
  sweep(lengths);
}

}  // namespace millwatch::store
