#include "server/web/console/forms.h"

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace tfkeep::server::console {

Message describe_fields(const Call& call, std::vector<Field> fields) {
  net::Form typed = net::parse_form(call.request.body);
  for (Field& field : fields) {
    if (!call.refusal || field.kind == "hidden") continue;
    field.value = typed[field.name];
    std::erase(field.value, '\r');
  }
  const bool has_its_field = call.refusal && std::ranges::contains(fields, input_of(*call.refusal), &Field::name);
  return {{"all", fields}, {"place_refusal", has_its_field}};
}

Result<Response> show_form(const Call& call, Form form) {
  Message data = {
      {"title", form.title},   {"lines", form.lines}, {"fields", describe_fields(call, std::move(form.fields))},
      {"button", form.button}, {"back", form.back},   {"other", form.other}};
  return call.parts.contains("name") ? show_in_workspace(call, "form", std::move(data))
                                     : show(call, "form", std::move(data));
}

net::Form posted(const Call& call) {
  net::Form form = net::parse_form(call.request.body);
  for (auto& [name, value] : form) value = std::string(trim(value));
  return form;
}

std::vector<Route> form_routes(std::string_view pattern, AccessRule rule, const Page& show, const Page& send,
                               RouteOptions options) {
  const auto send_or_show_again = [show, send](Call& call) {
    Result<Response> sent = send(call);
    // The router refuses whoever lacks a role, and records that.
    if (!failed_with(sent, Code::kInvalid) && !failed_with(sent, Code::kConflict) && !failed_with(sent, Code::kLocked))
      return sent;
    call.refusal = sent.error();
    return show(call);
  };
  return {{"GET", pattern, rule, show}, {"POST", pattern, rule, send_or_show_again, options}};
}

Field once_field() { return {.name = "once", .value = crypto::random_hex(16), .kind = "hidden"}; }

Result<> check_is_first_sending(const Call& call) {
  if (posted(call)["once"].empty()) return {};
  const Result<> spent = call.services.tokens.spend(call.services.signed_tokens.digest("form", call.request.body));
  if (!failed_with(spent, Code::kUnidentified)) return spent;
  return fail(Code::kConflict, "this form has been sent already, so nothing more was done",
              "To do it again, press the button.");
}

Result<Response> show_secret(const Call& call, std::string_view title, std::string_view secret, std::string_view advice,
                             std::string_view back) {
  return show(call, "secret", {{"title", title}, {"text", secret}, {"advice", advice}, {"back", back}});
}

}  // namespace tfkeep::server::console
