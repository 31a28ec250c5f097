#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "json/fields.h"

// Lays out which resources depend on which, from left to right.
namespace tfkeep::server::console {

// Every resource, and those that it depends on. Names that are no resource's are ignored.
using Dependencies = std::map<std::string, std::set<std::string>>;

struct Picture {
  static constexpr std::size_t kMostBoxes = 60;

  struct Box {
    std::string name;
    std::string module;  // These three are the name, cut to fit.
    std::string heading;
    std::string label;
    int x = 0;
    int y = 0;
  };
  // From a resource to one that needs it. One that others imply is left out.
  struct Arrow {
    std::string from;
    std::string to;
    std::string path;  // In SVG's notation.
  };

  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  int width = 0;
  int height = 0;
};
TFKEEP_FIELDS(Picture::Box, name, module, heading, label, x, y)
TFKEEP_FIELDS(Picture::Arrow, from, to, path)
TFKEEP_FIELDS(Picture, boxes, arrows, width, height)

struct Neighbour {
  std::string name;
  int distance = 0;
  std::string through;  // Empty if the link is direct.
};
TFKEEP_FIELDS(Neighbour, name, distance, through)
enum class Direction : std::uint8_t { kNeeds, kNeededBy };
// All that chains of dependencies lead to, nearest first.
std::vector<Neighbour> neighbours_of(const Dependencies& all, const std::string& focus, Direction direction);

// Draws the nearest neighbours of `focus` or, if it is no resource, those with the most connections.
Picture draw(const Dependencies& dependencies, const std::string& focus);

}  // namespace tfkeep::server::console
