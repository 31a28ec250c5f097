#pragma once

#include <string>
#include <vector>

#include "review/format/layout.h"

// Laying out the reports of several units as one.
namespace tfkeep::review {

struct BlocksOfUnit {
  std::string unit;
  std::vector<Block> blocks;
};

// Blocks with the same heading become one, which names their units. What they share is in it once.
std::vector<Block> merge_across_units(std::vector<BlocksOfUnit> all, const std::vector<Unit>& units);

std::vector<UnitRow> unit_rows(const Report& report);

// "4 to add, 1 to change, 2 to destroy"
std::string describe(const Summary& summary);

}  // namespace tfkeep::review
