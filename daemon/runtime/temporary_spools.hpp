#pragma once

#include <map>
#include <vector>

#include "daemon/files/temp_file.hpp"
#include "pipeline/core/spools.hpp"

namespace millwatch {

/// For work that stores nothing. Their files go with them.
class TemporarySpools final : public Spools {
 public:
  SpoolId open() override { return spools_.try_emplace(++opened_).first->first; }
  void append(SpoolId id, std::string_view block) override {
    Spool& spool = spools_.at(id);
    spool.file.append(std::as_bytes(std::span(block)));
    spool.offsets.push_back(spool.file.size());
  }
  std::size_t blocks(SpoolId id) const override { return spools_.at(id).offsets.size() - 1; }
  std::string read(SpoolId id, std::size_t block) const override {
    const Spool& spool = spools_.at(id);
    std::string bytes(spool.offsets.at(block + 1) - spool.offsets[block], '\0');
    spool.file.read_at(spool.offsets[block], std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }
  void drop(SpoolId id) override { spools_.erase(id); }

 private:
  struct Spool {
    files::TempFile file;
    std::vector<std::uint64_t> offsets{0};
  };
  std::map<SpoolId, Spool> spools_;
  SpoolId opened_ = 0;
};

}  // namespace millwatch
