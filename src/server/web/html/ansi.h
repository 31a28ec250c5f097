#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Turns the colours of a terminal into the classes of console.css.
namespace tfkeep::server::console {

// The low four bits are a colour, or zero. It fits in a URL, so that the next piece of a log can carry on with it.
using Style = std::uint8_t;

struct Span {
  std::string classes;
  std::string text;

  bool operator==(const Span&) const = default;
};

// `style` is the one that `log` begins in, and becomes the one that it ends in. Other escape sequences are dropped.
std::vector<Span> spans_of(std::string_view log, Style& style);

// How much of an unfinished log can be shown without cutting through a character or an escape sequence.
std::size_t settled_size(std::string_view log);

}  // namespace tfkeep::server::console
