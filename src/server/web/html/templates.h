#pragma once

#include <string>
#include <string_view>

#include "json/message.h"

namespace tfkeep::server::console {

// Fills assets/NAME.html, an inja template. Every value that it prints is escaped, and there is no way round that.
// Besides inja's own, it may call ago(TIME, NOW), size(BYTES), counted(N, NOUN), starts_with(A, B), short(COMMIT) and
// url(TEXT). Throws if the template asks for what `data` lacks. Safe to call from any thread.
std::string render(std::string_view name, const Message& data);

// `text` as a page has it: what could hide or reorder its neighbours is spelled out. Tabs and line feeds stay.
std::string visible(std::string_view text);

}  // namespace tfkeep::server::console
