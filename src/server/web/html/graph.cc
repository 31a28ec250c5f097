#include "server/web/html/graph.h"

#include <re2/re2.h>

#include <algorithm>
#include <bitset>
#include <format>

#include "base/text.h"

namespace tfkeep::server::console {
namespace {

// picture.html draws boxes of this size.
constexpr int kBoxWidth = 200;
constexpr int kBoxHeight = 56;
constexpr int kColumnPitch = kBoxWidth + 56;
constexpr int kRowPitch = kBoxHeight + 14;
constexpr int kMargin = 4;
constexpr std::size_t kLongestLabel = 24;

struct Vertex {
  std::string name;
  std::bitset<Picture::kMostBoxes> needs;  // By position among the vertices.
  int column = 0;
  int row = 0;

  int x() const { return kMargin + (column * kColumnPitch); }
  int y() const { return kMargin + (row * kRowPitch); }
};

std::vector<Vertex> choose(const Dependencies& all, const std::string& focus) {
  std::map<std::string_view, std::size_t> connections;
  for (const auto& [name, needed] : all) {
    connections[name] += needed.size();
    for (const std::string& other : needed) ++connections[other];
  }
  std::map<std::string, int> distances;
  for (const Direction direction : {Direction::kNeeds, Direction::kNeededBy}) {
    for (const Neighbour& one : neighbours_of(all, focus, direction)) distances.emplace(one.name, one.distance);
  }
  std::vector<Vertex> chosen;
  for (const auto& [name, needed] : all) {
    if (!all.contains(focus) || name == focus || distances.contains(name)) chosen.push_back({name});
  }
  std::ranges::stable_sort(chosen, std::greater(), [&](const Vertex& one) {
    return std::tuple(one.name == focus, -distances[one.name], connections[one.name]);
  });
  chosen.resize(std::min(chosen.size(), Picture::kMostBoxes));
  return chosen;
}

// Gives each vertex all that it needs, directly or not. What would close a cycle is passed over.
void connect(std::vector<Vertex>& vertices, const Dependencies& all) {
  for (std::size_t at = 0; at < vertices.size(); ++at) {
    for (std::size_t other = 0; other < vertices.size(); ++other) {
      if (other == at || !all.at(vertices[at].name).contains(vertices[other].name) || vertices[other].needs[at])
        continue;
      const auto gained = std::bitset(vertices[other].needs).set(other);
      for (Vertex& vertex : vertices) {
        if (&vertex == &vertices[at] || vertex.needs[at]) vertex.needs |= gained;
      }
    }
  }
}

std::vector<const Vertex*> direct_needs(const Vertex& vertex, const std::vector<Vertex>& vertices) {
  std::bitset<Picture::kMostBoxes> direct = vertex.needs;
  for (std::size_t at = 0; at < vertices.size(); ++at) {
    if (vertex.needs[at]) direct &= ~vertices[at].needs;
  }
  std::vector<const Vertex*> needed;
  for (std::size_t at = 0; at < vertices.size(); ++at) {
    if (direct[at]) needed.push_back(&vertices[at]);
  }
  return needed;
}

// Each goes to the right of all that it needs, and as near their level as the rows above allow.
void place(std::vector<Vertex>& vertices) {
  std::bitset<Picture::kMostBoxes> placed;
  for (int column = 0; placed.count() < vertices.size(); ++column) {
    std::multimap<int, std::size_t> by_level;
    for (std::size_t at = 0; at < vertices.size(); ++at) {
      if (placed[at] || (vertices[at].needs & ~placed).any()) continue;
      const std::vector<const Vertex*> needed = direct_needs(vertices[at], vertices);
      int rows = 0;
      for (const Vertex* const other : needed) rows += other->row;
      by_level.emplace(needed.empty() ? 0 : rows / static_cast<int>(needed.size()), at);
    }
    for (int free_row = 0; const auto& [level, at] : by_level) {
      vertices[at].column = column;
      vertices[at].row = std::max(level, free_row);
      free_row = vertices[at].row + 1;
      placed.set(at);
    }
  }
}

std::string end_of(std::string_view text) {
  if (text.size() <= kLongestLabel) return std::string(text);
  text = text.substr(text.size() - kLongestLabel + 1);
  while (!text.empty() && (text.front() & 0xc0) == 0x80) text.remove_prefix(1);
  return std::format("…{}", text);
}

Picture::Arrow arrow(const Vertex& from, const Vertex& to) {
  const int start = from.y() + (kBoxHeight / 2);
  const int end = to.y() + (kBoxHeight / 2);
  const int bend = from.x() + ((kBoxWidth + kColumnPitch) / 2);
  // One that passes columns by runs in the gap between two rows.
  const int lane = to.column - from.column > 1 ? end + (kRowPitch / 2) : end;
  const int last_bend = to.x() - ((kColumnPitch - kBoxWidth) / 2);
  std::string path =
      std::format("M{0} {1}C{2} {1} {2} {3} {4} {3}", from.x() + kBoxWidth, start, bend, lane, from.x() + kColumnPitch);
  if (lane != end) {
    path +=
        std::format("H{0}C{1} {2} {1} {3} {4} {3}", to.x() - kColumnPitch + kBoxWidth, last_bend, lane, end, to.x());
  }
  return {from.name, to.name, std::move(path)};
}

}  // namespace

std::vector<Neighbour> neighbours_of(const Dependencies& all, const std::string& focus, Direction direction) {
  if (!all.contains(focus)) return {};
  std::map<std::string_view, std::vector<std::string_view>> next;
  for (const auto& [name, needed] : all) {
    for (const std::string& other : needed) {
      if (!all.contains(other)) continue;
      if (direction == Direction::kNeeds) next[name].emplace_back(other);
      if (direction == Direction::kNeededBy) next[other].emplace_back(name);
    }
  }
  std::vector<Neighbour> found = {{focus}};
  std::set<std::string_view> met = {focus};
  for (std::size_t at = 0; at < found.size(); ++at) {
    for (const std::string_view other : next[all.find(found[at].name)->first]) {
      if (met.insert(other).second)
        found.push_back({std::string(other), found[at].distance + 1, at == 0 ? "" : found[at].name});
    }
  }
  found.erase(found.begin());
  return found;
}

Picture draw(const Dependencies& dependencies, const std::string& focus) {
  std::vector<Vertex> vertices = choose(dependencies, focus);
  connect(vertices, dependencies);
  place(vertices);

  Picture picture;
  for (const Vertex& vertex : vertices) {
    static const RE2 kParts(R"re((?s)((?:module\.[^.]*\.)*)(?:(.*)\.)?(.*))re");
    std::string modules;
    std::string type;
    std::string name;
    RE2::FullMatch(vertex.name, kParts, &modules, &type, &name);
    RE2::GlobalReplace(&modules, R"re((^|\.)module\.|\.$)re", " ");
    picture.boxes.push_back({vertex.name, end_of(trim(modules)), end_of(type), end_of(name), vertex.x(), vertex.y()});
    for (const Vertex* const needed : direct_needs(vertex, vertices)) picture.arrows.push_back(arrow(*needed, vertex));
    picture.width = std::max(picture.width, vertex.x() + kBoxWidth + kMargin);
    picture.height = std::max(picture.height, vertex.y() + kRowPitch);
  }
  return picture;
}

}  // namespace tfkeep::server::console
