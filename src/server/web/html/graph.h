#pragma once

#include <cstddef>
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
    std::string heading;  // These two are the name, cut to fit.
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
TFKEEP_FIELDS(Picture::Box, name, heading, label, x, y)
TFKEEP_FIELDS(Picture::Arrow, from, to, path)
TFKEEP_FIELDS(Picture, boxes, arrows, width, height)

// Draws what `focus` depends on and what depends on it or, if it is no resource, those with the most connections.
Picture draw(const Dependencies& dependencies, const std::string& focus);

}  // namespace tfkeep::server::console
