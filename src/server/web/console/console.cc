#include "server/web/console/console.h"

#include <algorithm>
#include <format>

#include "base/input.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "server/web/frame.h"
#include "server/web/html/page.h"
#include "server/web/session.h"

namespace tfkeep::server::console {
namespace {

constexpr std::string_view kNoticeCookie = "notice";

// So that no other tab shows a notice.
std::string mark_of(std::string_view path) { return '.' + crypto::sha256_hex(path).substr(0, 8); }

Result<Response> go_home(Call& call) {
  const std::string usual = TRY(frame_of(call)).at("org");
  return usual.empty() ? show(call, "no_role", Message::object()) : redirect("/app/" + usual);
}

Result<Response> sign_out(Call& call) {
  Response response = redirect("/sign-in");
  response.headers["set-cookie"] = TRY(end_session(call));
  return response;
}

Result<Response> send_asset(Call& call) { return asset(call.part("file")); }

}  // namespace

void mount_pages(Mount& mount) {
  mount.add_pages({{"GET", "/", kSignedIn, go_home}, {"POST", "/sign-out", kSignedIn, sign_out}});
  for (const auto group :
       {workspace_pages, settings_pages, lock_pages, state_pages, history_pages, variable_pages, run_pages,
        run_action_pages, pool_pages, access_pages, audit_pages, project_pages, team_pages, variable_set_pages}) {
    mount.add_pages(group());
  }
  mount.add_pages(key_pages(mount.storage.root.context()));
  mount.add_routes({{"GET", "/assets/{file}", kAnyone, send_asset, {.client = Client::kOther}}});
}

Result<Response> show(const Call& call, std::string_view name, Message data) {
  const std::string_view cookie = cookie_of(call, kNoticeCookie);
  const bool has_notice = cookie.ends_with(mark_of(call.request.path()));
  data.update(TRY(frame_of(call)));
  data.update({{"page", name}, {"notice", has_notice ? cookie.substr(0, cookie.find('.')) : ""}, {"refusal", nullptr}});
  if (call.refusal) {
    data["refusal"] = {{"message", call.refusal->message},
                       {"hint", hint_for(call, *call.refusal)},
                       {"field", input_of(*call.refusal)}};
  }
  Response response = page(name, std::move(data));
  if (has_notice) response.headers["set-cookie"] = cookie_header(call, kNoticeCookie, "", {});
  if (call.refusal) response.status = status_of(call.refusal->code);
  return response;
}

Result<Response> ask(const Call& call, const Question& question) { return show(call, "question", question); }

Response report(const Call& call, std::string_view notice, std::string_view path) {
  Response response = redirect(std::string(path));
  response.headers["set-cookie"] = cookie_header(call, kNoticeCookie, std::string(notice) + mark_of(path), 60s);
  return response;
}

Result<Message> paged(const Call& call, std::size_t total, const std::function<Result<Message>(std::size_t)>& item,
                      const std::string& parameter) {
  const std::size_t pages = std::max<std::size_t>((total + kPageSize - 1) / kPageSize, 1);
  const std::size_t number = std::clamp<std::size_t>(asked_number(call, parameter), 1, pages);
  const std::size_t first = (number - 1) * kPageSize;
  const std::size_t end = std::min(total, first + kPageSize);
  const auto link_to = [&](std::size_t other) {
    net::Form query = call.request.query();
    query[parameter] = std::to_string(other);
    return other < 1 || other > pages ? Message() : Message('?' + net::to_text(query));
  };
  Message items = Message::array();
  for (std::size_t at = first; at < end; ++at) items.push_back(TRY(item(at)));
  return Message{{"items", std::move(items)},
                 {"total", total},
                 {"first", first + 1},
                 {"last", end},
                 {"previous", link_to(number - 1)},
                 {"next", link_to(number + 1)}};
}

Message paged(const Call& call, const Message& all, const std::string& parameter) {
  return paged(call, all.size(), [&](std::size_t at) { return all[at]; }, parameter).value();
}

std::string asked(const Call& call, std::string_view name) {
  return std::string(trim(call.request.query(name).value_or("")));
}

std::uint64_t asked_number(const Call& call, std::string_view name) {
  return parse_unsigned(asked(call, name)).value_or(0);
}

bool mentions(std::string_view text, std::string_view wanted) {
  return wanted.empty() || to_lower(text).contains(to_lower(wanted));
}

std::string path_of(const Workspace& workspace) { return "/app/" + workspace.full_name(); }

}  // namespace tfkeep::server::console
