#include "secrets/scan/decode.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/handle.h"
#include "base/text.h"
#include "secrets/scan/characters.h"

// The decoders in crypto/ accept one exact form. These take whatever can be salvaged from the middle of other text.
namespace tfkeep::secrets {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

constexpr auto kBase64Values = [] {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, 256> values{};
  for (std::uint8_t i = 0; const char digit : kAlphabet) values[static_cast<unsigned char>(digit)] = i++;
  values['-'] = values['+'];
  values['_'] = values['/'];
  return values;
}();

constexpr std::uint32_t hex_value(char digit) {
  const std::uint32_t code = static_cast<unsigned char>(digit);
  return (code % 16) + (9 * (code / 64));  // Letters of either case are above 64, and 'a' % 16 is 1.
}

// The number that the first `count` bytes of `text` spell in hexadecimal.
std::optional<char32_t> leading_hex(std::string_view text, std::size_t count) {
  if (text.size() < count || !kHex.covers(text.substr(0, count))) return std::nullopt;
  char32_t number = 0;
  for (const char digit : text.substr(0, count)) number = number << 4U | hex_value(digit);
  return number;
}

std::string decode_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>(hex_value(digits[2 * i]) << 4U | hex_value(digits[(2 * i) + 1]));
  }
  return bytes;
}

std::optional<char32_t> take_code_unit(std::string_view& text) {
  const std::optional<char32_t> unit = text.starts_with("\\u") ? leading_hex(text.substr(2), 4) : std::nullopt;
  if (unit) text.remove_prefix(6);
  return unit;
}

// These two move one escape from the start of `text` to `out`, decoded, if it is a valid one.
bool take_json_escape(std::string_view& text, std::string& out) {
  if (std::optional<char32_t> code = take_code_unit(text)) {
    const bool is_high_surrogate = *code >= 0xd800 && *code < 0xdc00;
    if (const std::optional<char32_t> low = is_high_surrogate ? take_code_unit(text) : std::nullopt) {
      code = 0x10000 + ((*code & 0x3ffU) << 10U | (*low & 0x3ffU));
    }
    append_utf8(out, *code);
    return true;
  }
  constexpr std::string_view kEscaped = "\"\\/bfnrt";
  constexpr std::string_view kMeant = "\"\\/\b\f\n\r\t";
  const std::size_t which = text.size() < 2 ? std::string_view::npos : kEscaped.find(text[1]);
  if (which == std::string_view::npos) return false;
  out += kMeant[which];
  text.remove_prefix(2);
  return true;
}

bool take_percent_escape(std::string_view& text, std::string& out) {
  const std::optional<char32_t> byte = leading_hex(text.substr(1), 2);
  if (!byte) return false;
  out += static_cast<char>(*byte);
  text.remove_prefix(3);
  return true;
}

// Absent if `text` has no such escape.
std::optional<std::string> unescape(std::string_view text, char introducer, auto take_escape) {
  if (!text.contains(introducer)) return std::nullopt;
  std::string out;
  out.reserve(text.size());
  bool changed = false;
  for (std::size_t at = 0; (at = text.find(introducer)) != std::string_view::npos;) {
    out += text.substr(0, at);
    text.remove_prefix(at);
    if (take_escape(text, out)) {
      changed = true;
    } else {
      out += introducer;
      text.remove_prefix(1);
    }
  }
  return changed ? std::optional(std::move(out.append(text))) : std::nullopt;
}

struct Inflated {
  std::string bytes;
  std::string_view rest;  // What was not read.
  bool is_whole = false;
};

// As much as can be read, even of a damaged stream, but not much more than `limit`.
Inflated gunzip(std::string_view compressed, std::size_t limit) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.avail_in = static_cast<uInt>(std::min<std::size_t>(compressed.size(), UINT32_MAX));
  constexpr int kGzipOnly = MAX_WBITS + 16;
  if (inflateInit2(&stream, kGzipOnly) != Z_OK) throw std::bad_alloc();
  const Handle<z_stream, inflateEnd> owner(&stream);

  std::string out;
  std::array<char, 4096> chunk{};
  int status = Z_OK;
  while (status == Z_OK && out.size() <= limit) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = inflate(&stream, Z_NO_FLUSH);
    out.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  return {std::move(out), compressed.substr(stream.total_in), status == Z_STREAM_END};
}

bool starts_like_text_or_gzip(std::string_view bytes) {
  static constexpr Characters kText = kAlphanumeric.with(" \t\r\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
  // Allows for a few bytes of UTF-8.
  return bytes.starts_with(kGzipMagic) || kText.count_in(bytes) >= bytes.size() * 5 / 6;
}

// Takes the lines that continue `run`, as PEM, MIME and YAML wrap base64, and returns them joined to it.
std::optional<std::string> take_wrapped_lines(std::string_view run, std::string_view& text) {
  constexpr std::size_t kShortestFullLine = 40;
  std::optional<std::string> joined;
  for (std::string_view line = run; line.size() >= kShortestFullLine && (take(text, "\n") || take(text, "\r\n"));) {
    text.remove_prefix(kBlank.span(text));
    line = text.substr(0, kBase64.span(text));
    text.remove_prefix(line.size());
    if (!joined) joined = run;
    *joined += line;
  }
  return joined;
}

// Holds the forms of one text that are yet to be looked at.
class Peeler {
 public:
  Peeler(Decoding decoding, std::size_t budget) : decoding_(decoding), budget_(budget) {}

  // Adds the forms that are one layer below `form`.
  void peel(std::string_view form) {
    if (const std::size_t gzip = form.find(kGzipMagic); gzip != std::string_view::npos) {
      Inflated inflated = gunzip(form.substr(gzip), budget_);
      add(std::move(inflated.bytes.append(inflated.rest)));
      form = form.substr(0, gzip);
    }
    // Escapes can interrupt base64, so that waits until they are gone.
    std::optional<std::string> unescaped = unescape(form, '\\', take_json_escape);
    if (!unescaped) unescaped = unescape(form, '%', take_percent_escape);
    if (unescaped) {
      add(*std::move(unescaped));
      return;
    }
    while (!over_budget_) {
      const std::string_view run = kBase64.take_run(form, decoding_.shortest * 4 / 3);
      if (run.empty()) return;
      const std::optional<std::string> wrapped = take_wrapped_lines(run, form);
      peel_run(wrapped ? *wrapped : run);
    }
  }

  std::optional<std::string> next() {
    if (pending_.empty()) return std::nullopt;
    std::string form = std::move(pending_.back());
    pending_.pop_back();
    return form;
  }

  bool over_budget() const { return over_budget_; }

 private:
  void peel_run(std::string_view run) {
    add_decoded(run, 4, decode_base64);
    for (std::string_view hex; !(hex = kHex.take_run(run, 2 * decoding_.shortest)).empty();) {
      add_decoded(hex, 2, decode_hex);
    }
  }

  // `group` digits encode a whole number of bytes.
  void add_decoded(std::string_view digits, std::size_t group, auto decode) {
    if (decoding_.exhaustive) {
      for (std::size_t start = 0; start < std::min(group, digits.size()); ++start) add(decode(digits.substr(start)));
    } else if (starts_like_text_or_gzip(decode(digits.substr(0, 4 * group)))) {
      add(decode(digits));
    }
  }

  void add(std::string form) {
    if (form.size() > budget_) over_budget_ = true;
    if (over_budget_ || form.empty()) return;
    budget_ -= form.size();
    pending_.push_back(std::move(form));
  }

  Decoding decoding_;
  std::size_t budget_;
  bool over_budget_ = false;
  std::vector<std::string> pending_;
};

}  // namespace

bool for_each_form(std::string_view text, Decoding decoding, const std::function<void(std::string_view)>& visit) {
  Peeler peeler(decoding, (text.size() * kMaxExpansion) + kDecodingAllowance);
  visit(text);
  peeler.peel(text);
  while (const std::optional<std::string> form = peeler.next()) {
    visit(*form);
    if (!peeler.over_budget()) peeler.peel(*form);
  }
  return !peeler.over_budget();
}

std::optional<std::string> gunzip_whole(std::string_view bytes, std::size_t limit) {
  if (!bytes.starts_with(kGzipMagic)) return std::nullopt;
  Inflated inflated = gunzip(bytes, limit);
  if (!inflated.is_whole || !inflated.rest.empty() || inflated.bytes.size() > limit) return std::nullopt;
  return std::move(inflated.bytes);
}

std::string decode_base64(std::string_view digits) {
  const auto value = [](char digit) -> std::uint32_t { return kBase64Values[static_cast<unsigned char>(digit)]; };
  std::string bytes(digits.size() * 3 / 4, '\0');
  char* out = bytes.data();
  for (; digits.size() >= 4; digits.remove_prefix(4)) {
    const std::uint32_t group =
        value(digits[0]) << 18U | value(digits[1]) << 12U | value(digits[2]) << 6U | value(digits[3]);
    *out++ = static_cast<char>(group >> 16U);
    *out++ = static_cast<char>(group >> 8U);
    *out++ = static_cast<char>(group);
  }
  if (digits.size() > 1) *out++ = static_cast<char>(value(digits[0]) << 2U | value(digits[1]) >> 4U);
  if (digits.size() > 2) *out = static_cast<char>(value(digits[1]) << 4U | value(digits[2]) >> 2U);
  return bytes;
}

}  // namespace tfkeep::secrets
