#include "server/web/html/ansi.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tfkeep::server::console {
namespace {

constexpr Style kColour = 0x0f;
constexpr Style kBold = 0x10;
constexpr Style kUnderlined = 0x20;
constexpr std::string_view kIntroducer = "\x1b[";
constexpr std::string_view kParameterBytes = "0123456789:;<=>?";

std::string classes_of(Style style) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", "grey", "red", "green", "yellow", "blue", "magenta", "cyan"});
  const std::size_t colour = style & kColour;
  return std::string(trim(std::string(colour < kNames.size() ? kNames.at(colour) : "") +
                          ((style & kBold) != 0 ? " bold" : "") + ((style & kUnderlined) != 0 ? " underlined" : "")));
}

Style restyled(unsigned style, std::string_view parameters) {
  for (const std::string_view parameter : split(parameters, ';')) {
    const std::uint64_t code = parse_unsigned(parameter).value_or(0);
    if (code == 38 || code == 48) break;  // What follows is a colour's number, and no code.
    if (code == 0) style = 0;
    if (code == 1) style |= kBold;
    if (code == 4) style |= kUnderlined;
    if (code == 22) style &= ~unsigned{kBold};
    if (code == 24) style &= ~unsigned{kUnderlined};
    if (code / 10 == 3 || code / 10 == 9) style = (style & ~unsigned{kColour}) | ((code % 10) + 1);
  }
  return static_cast<Style>(style);
}

}  // namespace

std::vector<Span> spans_of(std::string_view log, Style& style) {
  std::vector<Span> spans;
  while (!log.empty()) {
    std::string text(log.substr(0, log.find(kIntroducer)));
    log.remove_prefix(std::min(text.size() + kIntroducer.size(), log.size()));
    std::erase(text, '\r');
    if (std::string classes = classes_of(style); !spans.empty() && spans.back().classes == classes) {
      spans.back().text += text;
    } else if (!text.empty()) {
      spans.push_back({std::move(classes), std::move(text)});
    }
    const std::string_view parameters = log.substr(0, log.find_first_not_of(kParameterBytes));
    log.remove_prefix(parameters.size());
    if (log.starts_with('m')) style = restyled(style, parameters);
    // Anything else, such as a line break or the start of a longer character, is text after a broken sequence.
    if (!log.empty() && log.front() >= ' ' && log.front() <= '~') log.remove_prefix(1);
  }
  return spans;
}

std::size_t settled_size(std::string_view log) {
  constexpr std::size_t kLongestSequence = 64;
  if (const std::size_t escape = log.rfind('\x1b'); escape != std::string_view::npos) {
    const bool is_open = log.find_first_not_of(kParameterBytes, escape + kIntroducer.size()) == std::string_view::npos;
    if (is_open && log.size() - escape < kLongestSequence) return escape;
  }
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, log.size()); ++back) {
    const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(log[log.size() - back])));
    if (length != 1) return log.size() - (length > back ? back : 0);
  }
  return log.size();
}

}  // namespace tfkeep::server::console
