#pragma once

#include <string>
#include <string_view>

#include "json/message.h"
#include "net/http.h"

namespace tfkeep::server {

// The template `name`, as a page that loads and runs only this server's files and cannot be framed.
// Its forms lead only to this server and to `forms_lead_to`.
net::Response page(std::string_view name, Message data, std::string_view forms_lead_to = {});

// Says what went wrong. Each line of `text` is a paragraph.
net::Response error_page(int status, std::string_view text, Message frame);

// The style sheet, the script or the icon. kNotFound for any other name.
Result<net::Response> asset(std::string_view name);

net::Response redirect(std::string url);

}  // namespace tfkeep::server
