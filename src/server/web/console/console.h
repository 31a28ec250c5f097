#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "secrets/masker.h"
#include "server/web/mount.h"

// The web console. A page gathers data from the same services as the API, under the same rules, and hands it to a
// template in server/web/html/assets. Whatever changes something is a POST that ends in a redirect.
namespace tfkeep::server::console {

void mount_pages(Mount& mount);

// The template `name`, with `data` and what every page has: its frame, `notice`, and the `refusal` of a form.
Result<Response> show(const Call& call, std::string_view name, Message data);
// Shows a page of the call's workspace, whose template also gets `workspace` for the heading that they share.
Result<Response> show_in_workspace(const Call& call, std::string_view name, Message data);

// Comes before a destructive action. Its button posts to the URL that asked.
struct Question {
  std::string title;
  std::vector<std::string> lines;
  std::string button;
  std::string back;  // Where to go instead.
  bool is_dangerous = true;
  net::Form hidden;  // It is sent with the answer.
};
TFKEEP_FIELDS(Question, title, lines, button, back, is_dangerous, hidden)
Result<Response> ask(const Call& call, const Question& question);

// Goes to `path`, which then says, once, what notice.html has for `notice`.
Response report(const Call& call, std::string_view notice, std::string_view path);

// The page of a list that the query's `parameter` asks for: {items, total, first, last, previous, next}.
inline constexpr std::size_t kPageSize = 50;
Result<Message> paged(const Call& call, std::size_t total, const std::function<Result<Message>(std::size_t)>& item,
                      const std::string& parameter = "page");
// That page of a list which is already at hand.
Message paged(const Call& call, const Message& all, const std::string& parameter = "page");

// Empty or zero if the query lacks it.
std::string asked(const Call& call, std::string_view name);
std::uint64_t asked_number(const Call& call, std::string_view name);
// Whether `text` has `wanted` in it, in any letter case.
bool mentions(std::string_view text, std::string_view wanted);

// For connect.html.
Message how_to_connect(const Call& call);
std::string path_of(const Workspace& workspace);
// For the values of the workspace's sensitive variables, present and former, which no page shows wherever they have got
// to.
Result<SharedMasker> masker_of(const Call& call);

// One function for each file of pages.
std::vector<Route> workspace_pages();
std::vector<Route> settings_pages();
std::vector<Route> lock_pages();
std::vector<Route> state_pages();
std::vector<Route> history_pages();
std::vector<Route> variable_pages();
std::vector<Route> run_pages();
std::vector<Route> run_action_pages();
std::vector<Route> pool_pages();
std::vector<Route> access_pages();
std::vector<Route> project_pages();
std::vector<Route> team_pages();
std::vector<Route> variable_set_pages();
std::vector<Route> key_pages(const state::Context& context);
std::vector<Route> audit_pages();

}  // namespace tfkeep::server::console
