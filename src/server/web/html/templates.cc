#include "server/web/html/templates.h"

#include <array>
#include <format>
#include <inja/inja.hpp>
#include <sstream>

#include "base/clock.h"
#include "base/text.h"
#include "server/web/html/assets.h"

namespace tfkeep::server::console {
namespace {

using Data = inja::json;

Data ago(const inja::Arguments& arguments) {
  if (arguments[0]->is_null()) return "never";
  const auto time = [&](std::size_t at) { return parse_time(arguments[at]->get<std::string>()).value_or(Time()); };
  const std::int64_t minutes = std::chrono::duration_cast<std::chrono::minutes>(time(1) - time(0)).count();
  if (minutes == 0) return "just now";
  const auto length = static_cast<std::uint64_t>(std::abs(minutes));
  std::string text = counted(length, "minute");
  if (length >= 120) text = counted(length / 60, "hour");
  if (length / 60 >= 48) text = counted(((length / 60) + 12) / 24, "day");
  return minutes > 0 ? text + " ago" : "in " + text;
}

Data size_in_units(const inja::Arguments& arguments) {
  const auto bytes = arguments[0]->get<double>();
  if (bytes < 1e3) return std::format("{} B", bytes);
  return bytes < 1e6 ? std::format("{:.1f} kB", bytes / 1e3) : std::format("{:.1f} MB", bytes / 1e6);
}

Data count_of(const inja::Arguments& arguments) {
  return counted(arguments[0]->get<std::uint64_t>(), arguments[1]->get<std::string>());
}

Data starts_with(const inja::Arguments& arguments) {
  return arguments[0]->get<std::string>().starts_with(arguments[1]->get<std::string>());
}

Data url_encoded(const inja::Arguments& arguments) { return percent_encode(arguments[0]->get<std::string>()); }

Data to_data(const Message& message) {
  if (message.is_string()) return visible(message.get_ref<const std::string&>());
  if (!message.is_structured()) return message;
  Data data = message.is_array() ? Data::array() : Data::object();
  for (const auto& [key, member] : message.items()) {
    (message.is_array() ? data.emplace_back() : data[key]) = to_data(member);
  }
  return data;
}

class Library {
 public:
  Library() {
    environment_.set_html_autoescape(true);
    environment_.set_search_included_templates_in_files(false);
    environment_.set_include_callback([this](const auto& /*folder*/, const std::string& name) { return parse(name); });
    environment_.add_callback("ago", 2, ago);
    environment_.add_callback("size", 1, size_in_units);
    environment_.add_callback("counted", 2, count_of);
    environment_.add_callback("starts_with", 2, starts_with);
    environment_.add_callback("short", 1, [](const inja::Arguments& arguments) {
      return std::format("{:.7}", arguments[0]->get<std::string>());
    });
    environment_.add_callback("url", 1, url_encoded);
    for (const std::string_view name : assets() | std::views::keys) {
      if (name.ends_with(".html")) templates_[name.substr(0, name.find('.'))] = parse(name);
    }
  }

  std::string render(std::string_view name, const Data& data) { return environment_.render(templates_.at(name), data); }

 private:
  inja::Template parse(std::string_view name) { return environment_.parse(trim(assets().at(name))); }

  inja::Environment environment_;  // Rendering only reads it.
  std::map<std::string_view, inja::Template> templates_;
};

}  // namespace

std::string render(std::string_view name, const Message& data) {
  static Library library;
  return library.render(name, to_data(data));
}

std::string visible(std::string_view text) {
  std::string shown;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find_first_of("\t\n"), text.size());
    shown.append(printable(text.substr(0, end))).append(text.substr(end, 1));
  }
  return shown;
}

}  // namespace tfkeep::server::console
