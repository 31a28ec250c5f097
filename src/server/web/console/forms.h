#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <vector>

#include "server/web/console/console.h"

// A form that is refused comes back with what was typed, and with the reason beside its field.
namespace tfkeep::server::console {

struct Field {
  struct Choice {
    std::string value;
    std::string label;
  };

  std::string name;
  std::string label;
  std::string value;  // For a tick, anything but empty.
  // Or number, lines, choice or tick. Or hidden, which a refusal renews; or kept, which is hidden and stays as it was.
  std::string kind = "text";
  std::vector<Choice> choices;
  std::string example;
  bool is_required = false;
};
TFKEEP_FIELDS(Field::Choice, value, label)
TFKEEP_FIELDS(Field, name, label, value, kind, choices, example, is_required)

// For fields.html.
Message describe_fields(const Call& call, std::vector<Field> fields);

struct Link {
  std::string label;
  std::string path;
};
TFKEEP_FIELDS(Link, label, path)

// A page that has nothing else. Its button posts to the URL that asked.
struct Form {
  std::string title;
  std::vector<std::string> lines;
  std::vector<Field> fields;
  std::string button;
  std::string back;
  Link other;  // To a form for something related. It may be empty.
};
Result<Response> show_form(const Call& call, Form form);

// Without the space around them.
net::Form posted(const Call& call);

// What `send` refuses, `show` shows again.
using Page = std::function<Result<Response>(Call&)>;
std::vector<Route> form_routes(std::string_view pattern, AccessRule rule, const Page& show, const Page& send,
                               RouteOptions options = {});

inline std::vector<Route> joined(const std::vector<std::vector<Route>>& groups) {
  return {std::from_range, groups | std::views::join};
}

// A form with this field takes effect once, however often a browser sends it unchanged. Call the second before it does.
Field once_field();
Result<> check_is_first_sending(const Call& call);

// A token or a secret that can be shown only now. `advice` is a command, or empty.
Result<Response> show_secret(const Call& call, std::string_view title, std::string_view secret, std::string_view advice,
                             std::string_view back);

}  // namespace tfkeep::server::console
