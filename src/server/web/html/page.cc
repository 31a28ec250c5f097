#include "server/web/html/page.h"

#include <algorithm>
#include <array>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "server/web/html/assets.h"
#include "server/web/html/templates.h"

namespace tfkeep::server {
namespace {

constexpr auto kAssetTypes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"console.css", "text/css"}, {"console.js", "text/javascript"}, {"icon.svg", "image/svg+xml"}});

// In the assets' URLs, so that browsers may keep them until they change.
const std::string& edition_of_assets() {
  static const std::string kEdition = [] {
    std::string all;
    for (const std::string_view name : kAssetTypes | std::views::keys) all += console::assets().at(name);
    return crypto::to_hex(crypto::sha256(all).substr(0, 6));
  }();
  return kEdition;
}

std::string_view title_of(int status) {
  switch (status) {
    case 401: return "You are not signed in";
    case 403: return "You may not do this";
    case 404: return "There is nothing here";
    default: return "That did not work";
  }
}

}  // namespace

net::Response page(std::string_view name, Message data, std::string_view forms_lead_to) {
  data["edition"] = edition_of_assets();
  return {
      .headers = {{"content-type", "text/html; charset=utf-8"},
                  {"content-security-policy",
                   std::format("default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                               "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'{}{}",
                               forms_lead_to.empty() ? "" : " ", forms_lead_to)},
                  {"referrer-policy", "no-referrer"}},
      .body = console::render(name, data)};
}

net::Response error_page(int status, std::string_view text, Message frame) {
  frame.update({{"title", title_of(status)}, {"lines", lines(text)}, {"page", "error"}, {"notice", ""}});
  net::Response response = page("error", std::move(frame));
  response.status = status;
  return response;
}

Result<net::Response> asset(std::string_view name) {
  const auto* const type = std::ranges::find(kAssetTypes, name, [](const auto& one) { return one.first; });
  if (type == kAssetTypes.end()) return fail(Code::kNotFound, "there is no such file");
  return net::Response{.headers = {{"content-type", std::string(type->second)}, {"cache-control", "max-age=86400"}},
                       .body = console::assets().at(name)};
}

net::Response redirect(std::string url) { return {.status = 303, .headers = {{"location", std::move(url)}}}; }

}  // namespace tfkeep::server
