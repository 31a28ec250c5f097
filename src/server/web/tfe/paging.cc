#include "server/web/tfe/paging.h"

#include <algorithm>

#include "base/text.h"

namespace tfkeep::server {

Result<Response> page_of(const net::Request& request, std::size_t total,
                         const std::function<Result<Message>(std::size_t)>& item) {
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
  return backend::tfe::document(std::move(items), 200, {{"meta", {{"pagination", pagination}}}});
}

}  // namespace tfkeep::server
