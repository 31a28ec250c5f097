#include "net/http.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace tfkeep::net {

std::string_view header(const Headers& headers, std::string_view name) {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Form parse_form(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  Form form;
  for (const std::string_view pair : split(spaced, '&')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    const std::optional<std::string> name = percent_decode(pair.substr(0, equals));
    const std::optional<std::string> value = percent_decode(pair.substr(equals + 1));
    if (name && value) form.emplace(*name, *value);
  }
  return form;
}

std::string to_text(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form) {
    text += std::format("{}{}={}", text.empty() ? "" : "&", percent_encode(name), percent_encode(value));
  }
  return text;
}

std::string_view Request::path() const { return std::string_view(target).substr(0, target.find('?')); }

Form Request::query() const { return target.contains('?') ? parse_form(target.substr(path().size() + 1)) : Form(); }

std::optional<std::string> Request::query(std::string_view name) const {
  const Form all = query();
  const auto found = all.find(name);
  return found == all.end() ? std::nullopt : std::optional(found->second);
}

std::string_view Request::cookie(std::string_view name) const {
  for (const std::string_view entry : split(header(headers, "cookie"), ';')) {
    const std::string_view pair = trim(entry);
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) return pair.substr(name.size() + 1);
  }
  return {};
}

bool is_loopback(std::string_view host) {
  const auto is_number = [](std::string_view part) { return parse_unsigned(part).value_or(256) < 256; };
  const std::vector<std::string_view> parts = split(host, '.');
  return host == "localhost" || host == "::1" ||
         (parts.size() == 4 && parts[0] == "127" && std::ranges::all_of(parts, is_number));
}

HostAndPort host_and_port(std::string_view text) {
  if (text.contains("://")) text.remove_prefix(text.find("://") + 3);
  text = text.substr(0, text.find_first_of("/?#"));
  if (text.contains('@')) text.remove_prefix(text.rfind('@') + 1);
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {.host = to_lower(host), .port = std::string(colon == std::string_view::npos ? "" : text.substr(colon + 1))};
}

std::string url_host(const std::string& host) { return host.contains(':') ? '[' + host + ']' : host; }

}  // namespace tfkeep::net
