#include "review/text/log/log.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <set>
#include <string>

#include "base/text.h"
#include "review/text/encoding.h"
#include "review/text/log/atlantis.h"
#include "review/text/tokens.h"

namespace tfkeep::review::text {
namespace {

constexpr std::string_view kEscape = "\x1b";

// How this log spells the escape character. A value may hold any spelling, so only the engine's own phrases count.
std::string_view escape_spelling(std::string_view log) {
  if (!log.contains("[0m")) return kEscape;
  constexpr auto kSpellings = std::to_array<std::string_view>(
      {kEscape, "^[", "\\e", "\\033", "\\x1b", "\\u001b", "ESC", "\u241b", "\u2190", "\ufffd", "?", ""});
  for (const std::string_view escape : kSpellings) {
    for (const std::string_view phrase : {"[1m  # ", "[1m # ", "[1m# ", "[1mPlan:", "[32mNo changes."}) {
      if (log.contains(std::format("{}{}", escape, phrase))) return escape;
    }
    for (const std::string_view sign : {"[32m+", "[31m-", "[33m~"}) {
      if (log.contains(std::format("{0}{1}{0}[0m{0}[0m ", escape, sign))) return escape;
    }
  }
  return kEscape;
}

bool take_colour(std::string_view& rest, std::string_view escape) {
  std::string_view ahead = rest;
  if (!take(ahead, escape) || !take(ahead, "[")) return false;
  const bool has_parameters = !take_any(ahead, "0123456789;").empty();
  if (escape.empty() && !has_parameters) return false;
  if (!take(ahead, "m") && !take(ahead, "K")) return false;
  rest = ahead;
  return true;
}

std::string plain(std::string_view line, std::string_view escape) {
  std::string out;
  while (!line.empty()) {
    if (take_colour(line, kEscape) || take_colour(line, escape)) continue;
    if (take(line, "\u00a0")) {
      out += ' ';
    } else {
      out += line.front();
      line.remove_prefix(1);
    }
  }
  while (out.ends_with('\r')) out.pop_back();
  return out;
}

// In `shape`, a 0 stands for any digit.
bool take_shape(std::string_view& rest, std::string_view shape) {
  const auto fits = [](char found, char wanted) {
    return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
  };
  if (!std::ranges::equal(rest.substr(0, shape.size()), shape, fits)) return false;
  rest.remove_prefix(shape.size());
  return true;
}

// A time of day, perhaps with a date, a fraction, a zone and brackets, and the space after it.
bool take_timestamp(std::string_view& rest) {
  std::string_view ahead = without_byte_order_mark(rest);
  const bool bracketed = take(ahead, "[");
  if (take_shape(ahead, "0000-00-00") && take_any(ahead, "T ").empty()) return false;
  if (!take_shape(ahead, "00:00:00")) return false;
  take_any(ahead, "0123456789.:+-Z");
  if (bracketed && !take(ahead, "]")) return false;
  if (!ahead.empty() && !take(ahead, " ")) return false;
  rest = ahead;
  return true;
}

// `gh run view --log` puts the job and the step before the timestamp.
void skip_job_and_step(std::string_view& rest) {
  std::string_view ahead = rest;
  if (ahead.starts_with(' ')) return;
  for (int field = 0; field < 2; ++field) {
    if (take_until(ahead, "\t").empty() || !take(ahead, "\t")) return;
  }
  if (take_timestamp(ahead)) rest = ahead;
}

// "[unit] ", or nothing.
std::string_view take_unit(std::string_view& rest) {
  std::string_view ahead = rest;
  if (!take(ahead, "[")) return {};
  const std::string_view unit = take_until(ahead, "]");
  if (unit.empty() || !take(ahead, "]") || (!ahead.empty() && !take(ahead, " "))) return {};
  rest = ahead;
  return unit;
}

struct Prefix {
  std::string_view level;  // Terragrunt's.
  std::string unit;
  bool continues = false;  // The line is the rest of the one before.
};

// What follows Terragrunt's timestamp, as in "STDOUT [unit] tofu: ".
void take_terragrunt_source(std::string_view& rest, Prefix& prefix) {
  for (const std::string_view level : {"STDOUT ", "STDERR ", "ERROR ", "WARN ", "INFO ", "DEBUG ", "TRACE "}) {
    if (!take(rest, level)) continue;
    skip_spaces(rest);
    prefix.level = level;
    prefix.unit = take_unit(rest);
    std::string_view ahead = rest;
    if (const std::string_view program = take_until(ahead, " "); program.ends_with(':') && program != "Error:") {
      take(ahead, " ");
      rest = ahead;
    }
    return;
  }
}

Prefix take_prefix(std::string_view& rest) {
  Prefix prefix;
  rest = without_byte_order_mark(rest);
  while (take(rest, ">")) take(rest, " ");
  skip_job_and_step(rest);
  while (prefix.level.empty() && take_timestamp(rest)) {
    // GitLab names the stream.
    if (take_shape(rest, "00O") || take_shape(rest, "00E")) {
      prefix.continues = take(rest, "+");
      if (!prefix.continues) take(rest, " ");
    }
    take_terragrunt_source(rest, prefix);
  }
  return prefix;
}

// A CI system's own lines, which may land in the middle of a resource.
bool is_runner_message(std::string_view line) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"##[", "::debug::", "::group::", "::endgroup::", "::set-output ", "[command]",
                                       "[Pipeline] ", "section_start:", "section_end:"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return line.starts_with(start); });
}

// Terragrunt names a unit that it has skipped only in its last words, and there by its whole path.
void add_skipped_units(std::vector<Source>& sources) {
  std::set<std::string, std::less<>> known;
  std::set<std::string_view> skipped;
  std::set<std::string_view> causes;
  for (const Source& source : sources) {
    if (!source.unit.empty()) known.insert(source.unit);
    for (const Line& line : std::span(source.lines).first(source.unit.empty() ? source.lines.size() : 0)) {
      std::string_view rest = trim(line.text);
      if (!take(rest, "* Unit '")) continue;
      const std::string_view path = take_until(rest, "'");
      if (take(rest, "' did not run")) skipped.insert(path);
      if (take(rest, " due to a failure in '")) causes.insert(take_until(rest, "'"));
    }
  }
  std::string_view root;
  for (const std::string_view cause : causes) {
    for (std::size_t at = cause.find('/'); at != std::string_view::npos && root.empty(); at = cause.find('/', at + 1)) {
      if (known.contains(cause.substr(at + 1))) root = cause.substr(0, at + 1);
    }
  }
  std::vector<Source> added;
  for (std::string_view path : skipped) {
    take(path, root);
    added.push_back({.unit = std::string(path), .is_engine = true, .was_skipped = true});
  }
  sources.append_range(std::move(added));
}

}  // namespace

Error skipped_unit() { return {Code::kFailed, "it did not run, because a unit that it depends on failed"}; }

Origin origin_of(std::string_view line) {
  const std::string text = plain(line, kEscape);
  std::string_view rest = text;
  std::string unit = take_prefix(rest).unit;
  return {std::move(unit), is_runner_message(rest)};
}

std::vector<Source> untangle_log(std::string_view log) {
  std::string converted;
  if (take(log, "\xff\xfe")) {  // Windows PowerShell redirects output as UTF-16.
    converted = utf8_from_utf16le(log);
    log = converted;
  }
  const std::string_view escape = escape_spelling(log);
  // Among line feeds, a lone carriage return only redraws a line.
  const std::string_view line_end = trim(log).contains('\n') ? "\n" : "\r";
  // Older Terragrunt writes only "[unit] ", which a line of a heredoc could start with too.
  const bool has_bare_units = log.contains("] Terraform will perform") || log.contains("] OpenTofu will perform");

  std::vector<Source> sources(1);
  std::map<std::pair<std::string_view, std::string>, std::size_t> index_of = {{{}, 0}};
  std::size_t current = 0;
  std::string project;  // Atlantis's, which lasts until its next heading.
  CommentJoiner joiner;
  for (std::size_t number = 1; !log.empty(); ++number) {
    const std::string line = plain(take_until(log, line_end), escape);
    take(log, line_end);
    if (joiner.takes(line, sources[current].lines)) continue;
    std::string_view rest = line;
    Prefix prefix = take_prefix(rest);
    if (is_runner_message(rest)) continue;
    if (prefix.continues && prefix.level.empty() && !sources[current].lines.empty()) {
      sources[current].lines.back().text += rest;
      continue;
    }
    if (std::optional<std::string> heading = atlantis_project(rest)) {
      project = *std::move(heading);
      continue;
    }
    if (has_bare_units && prefix.level.empty()) prefix.unit = take_unit(rest);
    const bool is_projects = prefix.unit.empty() && !project.empty();
    if (is_projects) prefix.unit = project;
    current = index_of.try_emplace({prefix.level, prefix.unit}, sources.size()).first->second;
    if (current == sources.size()) sources.push_back({.unit = std::move(prefix.unit)});
    Source& source = sources[current];
    source.is_engine = source.is_engine || prefix.level.starts_with("STD") || prefix.level == "ERROR " ||
                       (is_projects && !trim(rest).empty() && rest != "---");
    source.lines.push_back({number, std::string(rest)});
  }
  add_skipped_units(sources);
  if (joiner.is_cut_off()) sources.push_back({.unit = "(the next comment)", .is_engine = true});
  return sources;
}

}  // namespace tfkeep::review::text
