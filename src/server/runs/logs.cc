#include "server/runs/logs.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kDigits = 10;

std::string chunk_name(std::string_view attempt, std::uint64_t offset) {
  return std::format("log-{}-{:0{}}", attempt, offset, kDigits);
}

// From `offset` to the end of the chunk that holds it. A reader that keeps up always asks for the start of one.
Result<std::string> read_chunk(Artifacts& artifacts, const Run& run, std::string_view attempt, std::uint64_t offset) {
  const std::string wanted = chunk_name(attempt, offset);
  if (std::optional<std::string> chunk = TRY(artifacts.find(run.id, wanted))) return *std::move(chunk);
  const std::vector<std::string> names = TRY(artifacts.names(run.id));
  if (const auto after = std::ranges::upper_bound(names, wanted);
      after != names.begin() && after[-1] >= chunk_name(attempt, 0)) {
    const std::uint64_t start = parse_unsigned(after[-1].substr(wanted.size() - kDigits)).value_or(0);
    if (const std::string chunk = TRY(artifacts.get(run.id, after[-1])); offset - start < chunk.size()) {
      return chunk.substr(offset - start);
    }
  }
  return fail(Code::kCorrupt, std::format("a piece of the log of {} is missing", run.id));
}

Result<std::string> read_parts(Artifacts& artifacts, const Run& run, const std::vector<LogPart>& parts,
                               std::uint64_t offset, std::size_t limit) {
  std::string text;
  for (const LogPart& part : parts) {
    while (offset < part.size && text.size() < limit) {
      std::string piece =
          part.attempt.empty() ? part.note.substr(offset) : TRY(read_chunk(artifacts, run, part.attempt, offset));
      piece.resize(std::min<std::uint64_t>({piece.size(), part.size - offset, limit - text.size()}));
      if (piece.empty()) return text;
      offset += piece.size();
      text += piece;
    }
    offset -= std::min(offset, part.size);
  }
  return text;
}

// Reads some way beyond each end, because a secret may lie across either.
Result<std::string> read_masked(const LogReader& reader, const Run& run, const std::vector<LogPart>& parts,
                                std::uint64_t offset, std::size_t limit) {
  if (reader.masker.is_empty()) return read_parts(reader.artifacts, run, parts, offset, limit);
  const auto size = std::ranges::fold_left(parts | std::views::transform(&LogPart::size), 0UZ, std::plus());
  if (offset >= size) return "";
  const std::size_t margin = reader.masker.longest_secret();
  const bool is_live = run.is_working() && parts.back().attempt == run.attempt.id;
  // Whoever keeps up with a job asks for the start of a chunk, and has had every line before it.
  const std::uint64_t live_start = size - parts.back().size;
  const bool keeps_up = is_live && offset >= live_start &&
                        TRY(reader.artifacts.find(run.id, chunk_name(run.attempt.id, offset - live_start)));
  const std::size_t before = keeps_up ? 0 : std::min<std::uint64_t>(offset, margin);
  std::string text = TRY(read_parts(reader.artifacts, run, parts, offset - before, before + limit + margin));

  // The rest of an agent's last line may yet make a secret of it.
  const bool may_grow = is_live && offset - before + text.size() == size;
  const std::size_t unfinished =
      may_grow ? std::min<std::uint64_t>({text.size() - (text.rfind('\n') + 1), margin, parts.back().size}) : 0;
  reader.masker.blot(text);
  text.resize(text.size() - unfinished);
  return text.substr(std::min(before, text.size()), limit);
}

LogPart fixed(std::string text) { return {.size = text.size(), .note = std::move(text)}; }

}  // namespace

Result<> store_log_chunk(Artifacts& artifacts, std::string_view run_id, std::string_view attempt, std::uint64_t offset,
                         std::string_view bytes) {
  return artifacts.put(run_id, chunk_name(attempt, offset), bytes);
}

Result<std::string> LogReader::read(const Run& run, std::string_view phase, std::uint64_t offset,
                                    std::size_t limit) const {
  // The CLI drops the first three lines of an apply's log.
  std::vector<LogPart> parts = {fixed(phase == api::kPlan ? "\x02" : std::format("\x02tfkeep\n{}\n\n", run.id))};
  parts.append_range(run.phase(phase).log);
  if (run.phase(phase).is_over()) parts.push_back(fixed("\x03"));

  return read_masked(*this, run, parts, offset, limit);
}

Result<std::string> LogReader::read_plain(const Run& run, std::string_view phase, std::uint64_t offset,
                                          std::size_t limit) const {
  return read_masked(*this, run, run.phase(phase).log, offset, limit);
}

}  // namespace tfkeep::server
