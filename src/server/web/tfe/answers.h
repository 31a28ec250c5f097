#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include "protocol/backend/tfe.h"
#include "server/web/route.h"

// Writing answers of the TFE API, and the resources that more than one file of routes gives.
namespace tfkeep::server {

// The resources that an answer has beside its data, each once.
class Included {
 public:
  // Gives what a relationship to `resource` has as its data.
  Message add(Message resource);
  // The members to put beside the data.
  Message beside() const;

 private:
  std::map<std::string, Message> resources_;
};

// The page of a list of `total` that `request` asks for, by the TFE API's rules. `item` makes the resource at an index,
// and may add to `included`.
Result<Response> page_of(const net::Request& request, std::size_t total,
                         const std::function<Result<Message>(std::size_t)>& item, const Included& included = {});

// A relationship to many.
template <typename Ids>
Message links_to(std::string_view type, const Ids& ids) {
  Message all = Message::array();
  for (const std::string& id : ids) all.push_back({{"type", type}, {"id", id}});
  return {{"data", std::move(all)}};
}

// 201 for a POST, and otherwise 200.
inline int status_after_saving(const Call& call) { return call.request.method == "POST" ? 201 : 200; }

Message describe_organization(const Organization& organization);
// `name` may have its "user:".
Message describe_user(std::string_view name);
Message describe_project(const Call& call, const Project& project, Included* included = nullptr);
// With `included`, it adds what the request's `include` asks for.
Result<Message> describe_workspace(const Call& call, const Workspace& workspace, Included* included = nullptr);
Result<Message> describe_run_in(const Call& call, const WorkspaceAccess& access, const Run& run);
Message describe_state_version(const Call& call, const Workspace& workspace, const state::Version& version);
// Those of the current version, with no sensitive value. kInvalid if tofu has encrypted it.
Result<Message> describe_current_outputs(const Call& call, const WorkspaceAccess& access);
Message describe_variable_of(const VariableOwner& owner, const Variable& variable);

// A workspace's own bindings, and those of its project that it does not have.
Message describe_effective_tags(const Call& call, const Workspace& workspace);
Message describe_tags(std::string_view type, const std::string& owner, const std::map<std::string, std::string>& tags);
std::map<std::string, std::string> tags_in(const Message& resources);
// Adds the request's plain tags, and puts its bindings in place of the workspace's.
Result<> take_tags(Workspace& workspace, const Message& data);

}  // namespace tfkeep::server
