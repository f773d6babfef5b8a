#pragma once

#include <map>
#include <vector>

#include "pipeline/core/spools.hpp"

namespace millwatch::test {

struct MemorySpools final : Spools {
  SpoolId open() override { return kept.try_emplace(++opened).first->first; }
  void append(SpoolId spool, std::string_view block) override { kept.at(spool).emplace_back(block); }
  std::size_t blocks(SpoolId spool) const override { return kept.at(spool).size(); }
  std::string read(SpoolId spool, std::size_t block) const override { return kept.at(spool).at(block); }
  void drop(SpoolId spool) override { kept.erase(spool); }

  std::map<SpoolId, std::vector<std::string>> kept;
  SpoolId opened = 0;
};

}  // namespace millwatch::test
