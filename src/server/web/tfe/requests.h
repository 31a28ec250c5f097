#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/web/route.h"

// Reading requests of the TFE API. Whatever one holds takes effect, or is refused by name unless it has its default.
namespace tfkeep::server {

struct Accepted {
  // Names, with commas between.
  std::string_view attributes;
  std::string_view relationships;
  // Any other attribute may have the value that it has here. One that is not here must be null, false or empty.
  Message defaults = Message::object();
};

// The `data` of the request. Its attributes that are null are left out.
Result<Message> accepted_data(const Call& call, const Accepted& accepted);

// Makes each route refuse the filters and includes that its options do not name.
std::vector<Route> refusing_other_queries(std::vector<Route> routes);

// kInvalid, with what to do instead if there is anything.
std::unexpected<Error> fail_unsupported(std::string_view kind, std::string_view name);

// Sets `field`, if the attribute is there.
template <typename T>
void take_attribute(const Message& data, const char* name, T& field) {
  if (data.at("attributes").contains(name)) field = data.at("attributes").at(name).get<T>();
}

// The `data` of a relationship. Null if there is none.
Message related(const Message& data, const char* name);
// Empty if there is none.
std::string related_id(const Message& data, const char* name);
std::vector<std::string> ids_in(const Message& resources);

// The first 500 bytes of an action's reason or comment. Empty if there is none.
std::string note_in(const Call& call, const char* name);

// Empty if it is absent.
std::string filter_of(const Call& call, std::string_view name);
// Whether `name` has the request's `q` in it, and is among its `filter[names]`, in any letter case.
bool is_asked_for(const Call& call, std::string_view name);
bool includes(const Call& call, std::string_view name);

}  // namespace tfkeep::server
