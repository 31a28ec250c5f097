#include "cli/admin/admin.h"

#include "base/text.h"
#include "cli/output.h"
#include "server/server.h"

namespace tfkeep::cli {
namespace {

Result<std::string> first_line_of(const Path& file) {
  const Result<std::string> text = read_text_file(file);
  if (failed_with(text, Code::kNotFound))
    return fail(Code::kInvalid, text.error().message, "Give --data the folder of a server that has been started.");
  TRY(text);
  if (lines(*text).empty())
    return fail(Code::kInvalid, file.string() + " is empty", "Remove it, and restart the server.");
  return std::string(lines(*text).front());
}

// What `terraform login` or `tofu login` has saved.
std::string saved_token(const Environment& environment, const std::string& address) {
  const Path home = environment.get("HOME").value_or("/nonexistent");
  const Path config = environment.get("XDG_CONFIG_HOME").value_or(home / ".config");
  for (const Path& folder : {home / ".terraform.d", config / "opentofu"}) {
    const Result<std::string> token = json::decode(
        read_file(folder / "credentials.tfrc.json").value_or(""), "", [&](const Message& file) -> Result<std::string> {
          return file.at("credentials").at(address.substr(address.find("://") + 3)).at("token").get<std::string>();
        });
    if (token) return *token;
  }
  return "";
}

Result<api::Access> access_of(const Environment& environment, const std::optional<Path>& data) {
  if (data) {
    auto address = TRY(first_line_of(*data / server::kAddressFile));
    auto token = TRY(first_line_of(*data / server::kAdminTokenFile));
    return api::Access{
        .address = std::move(address), .token = Secret(std::move(token)), .ca_file = *data / server::kAuthorityFile};
  }
  if (!environment.get("TFKEEP_ADDRESS")) {
    return fail(Code::kInvalid, "no server is named",
                "Set TFKEEP_ADDRESS and TFKEEP_TOKEN or, on the server's own machine, give --data DIR.");
  }
  api::Access access{.address = TRY(api::canonical_address(*environment.get("TFKEEP_ADDRESS")))};
  access.token = Secret::copy_of(trim(
      without_byte_order_mark(environment.get("TFKEEP_TOKEN").value_or(saved_token(environment, access.address)))));
  if (!access.token.empty()) return access;
  return fail(Code::kInvalid, std::format("there is no token for {}", access.address),
              "Set TFKEEP_TOKEN, or run: terraform login " +
                  shell_quote(access.address.substr(access.address.find("://") + 3)));
}

std::string cell_of(const Message& value) {
  if (value.is_string())
    return parse_time(value.get<std::string>()).transform(to_the_second).value_or(value.get<std::string>());
  if (value.is_boolean()) return value == true ? "yes" : "no";
  if (!value.is_structured()) return value.is_null() ? "" : json::to_text(value);
  std::vector<std::string> pieces;
  for (const auto& [key, inner] : value.items())
    pieces.push_back((value.is_object() ? key + '=' : "") + cell_of(inner));
  const bool has_phrases = value.is_array() && std::ranges::any_of(pieces, [](auto& one) { return one.contains(' '); });
  return join(pieces, has_phrases ? "; " : " ");
}

}  // namespace

Result<> Admin::connect(const std::optional<std::string>& named_organization, const std::optional<Path>& data) {
  const Environment& environment = host.environment;
  api::Access access = TRY(access_of(environment, data));
  // The server may have a certificate from elsewhere, or the variable may be meant for other servers.
  if (const std::optional<std::string> also = environment.get("SSL_CERT_FILE"); also && !access.ca_file.empty()) {
    const std::string own = TRY(read_file(access.ca_file));
    trusted = std::make_shared<os::MemoryFile>(TRY(os::MemoryFile::create(own + TRY(read_file(*also)))));
    access.ca_file = trusted->path();
  }
  server = std::make_shared<api::Client>(std::move(access), host.transport());
  is_organization_named = named_organization || environment.get("TFKEEP_ORGANIZATION");
  organization = named_organization.value_or(environment.get("TFKEEP_ORGANIZATION").value_or("default"));
  return {};
}

std::string Admin::ours(std::string_view rest) const {
  return std::format("/api/tfkeep/v1/organizations/{}/{}", percent_encode(organization), rest);
}

std::string Admin::tfe(std::string_view rest) const {
  return std::format("/api/v2/organizations/{}/{}", percent_encode(organization), rest);
}

Result<std::string> Admin::workspace_id(const std::string& name) const {
  return percent_encode(TRY(call("GET", tfe("workspaces/" + percent_encode(name)))).at("data").value("id", ""));
}

Result<std::string> Admin::id_in(std::string_view list, std::string_view group, const std::string& name) const {
  std::vector<std::string> alike;  // In another letter case.
  for (const Message& one : TRY(all_pages(tfe(list)))) {
    const std::string its_name = one.at("attributes").at("name");
    if (its_name == name) return percent_encode(one.value("id", ""));
    if (to_lower(its_name) == to_lower(name)) alike.push_back(percent_encode(one.value("id", "")));
  }
  if (alike.size() == 1) return alike.front();
  return fail(Code::kNotFound, std::format("there is no {} {}", group, name),
              std::format("See: tfkeep admin {} list", group));
}

Message request_with(Message attributes, Message relationships) {
  return {{"data", {{"attributes", std::move(attributes)}, {"relationships", std::move(relationships)}}}};
}

Message linking(std::string_view type, const std::vector<std::string>& ids) {
  Message all = Message::array();
  for (const std::string& id : ids) all.push_back({{"type", type}, {"id", id}});
  return {{"data", std::move(all)}};
}

Message with_lifetime(std::optional<Duration> lifetime, Message request) {
  if (lifetime) request["lifetime_seconds"] = std::min<std::int64_t>(lifetime->count() / 1000, INT32_MAX);
  return request;
}

Result<int> print_list(bool as_json, const Message& items, const std::vector<std::string>& columns) {
  if (as_json) return print(json::to_indented_text(items));
  std::vector<Row> rows(1);
  for (const std::string& column : columns) {
    std::ranges::replace_if(rows[0].emplace_back(to_upper(column)), [](char c) { return c == '-' || c == '_'; }, ' ');
  }
  for (const Message& item : items) {
    Row& row = rows.emplace_back();
    for (const std::string& column : columns) row.push_back(cell_of(item.value(column, Message())));
  }
  return print(table(rows));
}

Result<int> Admin::report(std::string_view message, std::string_view hint) const {
  console().notice(message, hint);
  return 0;
}

Message flattened(const Message& resources) {
  Message all = Message::array();
  for (const Message& one : resources) all.emplace_back(Message{{"id", one.at("id")}}).update(one.at("attributes"));
  return all;
}

}  // namespace tfkeep::cli
