#include "server/web/route.h"

#include "base/text.h"
#include "state/format/trouble.h"

namespace tfkeep::server {
namespace {

// A client has no access to the store, so its remedies are the `admin` commands.
std::string remedy_for(const Call& call, const Error& error) {
  if (error.code == Code::kGone) return "The server's operator must start it on that store.";
  const state::Trouble* const trouble = state::Trouble::of(error);
  if (trouble == nullptr) return error.hint;
  const std::string workspace = shell_quote(call.access.workspace.name);
  if (trouble->kind == state::Trouble::Kind::kLocked)
    return "Wait for that run. If it has died: tfkeep admin workspace unlock " + workspace;
  return trouble->kind == state::Trouble::Kind::kNoSuchVersion
             ? "List the versions: tfkeep admin workspace history " + workspace
             : error.hint;
}

}  // namespace

std::optional<std::string> engine_of(const net::Request& request) {
  if (!request.headers.contains("terraform-version")) return std::nullopt;
  return net::header(request.headers, "user-agent").starts_with("OpenTofu") ? "tofu" : "terraform";
}

Result<std::optional<std::uint32_t>> number_in(const Message& body, const char* name) {
  if (!body.contains(name)) return std::nullopt;
  const Message& number = body.at(name);
  if (number.is_number_unsigned() && number.get<std::uint64_t>() <= UINT32_MAX) return number.get<std::uint32_t>();
  return fail(Code::kInvalid, std::format("\"{}\" must be a whole number from 0 to {}", name, UINT32_MAX));
}

Response text_response(int status, std::string_view text) {
  return {
      .status = status, .headers = {{"content-type", "text/plain; charset=utf-8"}}, .body = std::format("{}\n", text)};
}

Response json_response(const Message& body, int status) {
  return {.status = status, .headers = {{"content-type", "application/json"}}, .body = json::to_text(body)};
}

// The engines retry a 503, and show the text of a 424.
int status_of(Code code) {
  switch (code) {
    case Code::kUnidentified: return 401;
    case Code::kDenied: return 403;
    case Code::kNotFound: return 404;
    case Code::kConflict:
    case Code::kLocked: return 409;
    case Code::kGone: return 410;
    case Code::kInvalid: return 422;
    case Code::kNoSpace:
    case Code::kUnavailable:
    case Code::kOutcomeUnknown: return 503;
    default: return 424;
  }
}

std::string hint_for(const Call& call, const Error& error) {
  const std::string& organization = call.organization.name;
  const bool is_implied = organization.empty() || (organization == "default" && call.form_token.empty());
  const std::string remedy = remedy_for(call, error);
  std::vector<std::string> all;
  for (const std::string_view line : lines(remedy)) {
    const bool ends_in_command = line.contains(": tfkeep admin ") && !line.ends_with('.') && !line.contains("--org");
    all.push_back(std::string(line) + (ends_in_command && !is_implied ? " --org " + organization : ""));
  }
  return join(all, "\n");
}

}  // namespace tfkeep::server
