#include "server/web/tfe/answers.h"

#include <algorithm>

#include "base/text.h"
#include "crypto/encoding.h"

namespace tfkeep::server {

Message Included::add(Message resource) {
  Message link = {{"type", resource.at("type")}, {"id", resource.at("id")}};
  resources_.try_emplace(json::to_text(link), std::move(resource));
  return link;
}

Message Included::beside() const {
  if (resources_.empty()) return Message::object();
  return {{"included", resources_ | std::views::values | std::ranges::to<std::vector>()}};
}

Message describe_user(std::string_view name) {
  take(name, "user:");
  return backend::tfe::resource("users", "user-" + crypto::to_hex(name),
                                {{"username", name}, {"email", name.contains('@') ? name : ""}});
}

Result<Response> page_of(const net::Request& request, std::size_t total,
                         const std::function<Result<Message>(std::size_t)>& item, const Included& included) {
  const auto asked = [&](const char* name, std::size_t usual, std::size_t most) {
    return std::clamp<std::size_t>(request.query(name).and_then(parse_unsigned).value_or(usual), 1, most);
  };
  const std::size_t size = asked("page[size]", 20, 100);
  const std::size_t pages = std::max<std::size_t>((total + size - 1) / size, 1);
  const std::size_t page = asked("page[number]", 1, pages + 1);

  Message items = Message::array();
  for (std::size_t at = (page - 1) * size; at < std::min(total, page * size); ++at) items.push_back(TRY(item(at)));
  const Message pagination = {{"current-page", page},
                              {"page-size", size},
                              {"prev-page", page > 1 ? Message(page - 1) : Message()},
                              {"next-page", page < pages ? Message(page + 1) : Message()},
                              {"total-pages", pages},
                              {"total-count", total}};
  Message beside = included.beside();
  beside["meta"] = {{"pagination", pagination}};
  return backend::tfe::document(std::move(items), 200, std::move(beside));
}

}  // namespace tfkeep::server
