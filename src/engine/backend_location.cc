#include "engine/backend_location.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "crypto/digest.h"

namespace tfkeep::engine {
namespace {

struct BackendKind {
  std::string_view type;
  std::string_view settings;   // Separated by commas. A name stands for those nested in it too.
  std::string_view variables;  // SETTING=VARIABLE, separated by commas. The last that is set wins.
};

constexpr auto kBackendKinds = std::to_array<BackendKind>({
    {"azurerm", "storage_account_name,container_name,key"},
    {"cloud", "hostname,organization,workspaces",
     "hostname=TF_CLOUD_HOSTNAME,organization=TF_CLOUD_ORGANIZATION,workspaces.project=TF_CLOUD_PROJECT"},
    {"consul", "address,datacenter,path", "address=CONSUL_HTTP_ADDR"},
    {"cos", "region,bucket,prefix,key"},
    {"gcs", "bucket,prefix"},
    {"http", "address", "address=TF_HTTP_ADDRESS"},
    {"kubernetes", "host,config_path,config_paths,config_context,config_context_cluster,namespace,secret_suffix",
     "host=KUBE_HOST,config_context=KUBE_CTX,config_context_cluster=KUBE_CTX_CLUSTER,namespace=KUBE_NAMESPACE"},
    {"local", "path,workspace_dir"},
    {"oci", "namespace,bucket,key,workspace_key_prefix"},
    {"oss", "bucket,prefix,key"},
    {"pg", "conn_str,schema_name,table_name,host,port,database,service",
     "conn_str=PG_CONN_STR,schema_name=PG_SCHEMA_NAME,table_name=PG_TABLE_NAME,host=PGHOST,port=PGPORT,"
     "database=PGDATABASE,service=PGSERVICE"},
    {"remote", "hostname,organization,workspaces"},
    {"s3", "endpoint,endpoints.s3,bucket,key,workspace_key_prefix",
     "endpoint=AWS_S3_ENDPOINT,endpoints.s3=AWS_ENDPOINT_URL,endpoints.s3=AWS_ENDPOINT_URL_S3"},
});

// For the backends that the engines have dropped: Artifactory, etcd, Manta and Swift.
constexpr BackendKind kOtherKind = {"", "url,repo,subpath,endpoints,prefix,path,object_name,container,state_name"};

const BackendKind& kind_of_backend(std::string_view type) {
  const auto* const found = std::ranges::find(kBackendKinds, type, [](const BackendKind& kind) { return kind.type; });
  return found == kBackendKinds.end() ? kOtherKind : *found;
}

bool is_among(const std::string& name, const std::vector<std::string>& settings) {
  return std::ranges::any_of(settings,
                             [&](const std::string& one) { return name == one || name.starts_with(one + '.'); });
}

// A URL or a PostgreSQL connection string may say who is asking, as well as where to.
std::string address_alone(std::string text) {
  static const RE2 user_in_url(R"(://[^/?\s]*@)");
  static const RE2 named(
      R"((?i)(^|[?&\s]+)[\w.-]*(user|pass|pwd|token|secret|sig|auth|credential|api.?key|access.?key)[\w.-]*\s*=\s*)"
      R"(('(\\.|[^'])*'|[^&\s]*))");
  RE2::GlobalReplace(&text, user_in_url, "://");
  RE2::GlobalReplace(&text, named, "");
  return text;
}

bool is_credential(const std::string& name) {
  static const RE2 kNames(
      R"((.*_)?(access|secret|private|customer|encryption|client)_key(_pem)?|(.*_)?(token|password|secret|credentials))"
      R"(|username|http_auth|headers|client_certificate(_pem)?)");
  return RE2::FullMatch(name, kNames);
}

bool is_address(const std::string& name, const std::string& value) {
  return name == "conn_str" || value.contains("://");
}

}  // namespace

Message without_credentials(const Message& settings) {
  Message kept = Message::object();
  for (const auto& [name, value] : settings.items()) {
    if (value.is_null() || is_credential(name)) continue;
    kept[name] = value.is_object() ? without_credentials(value) : value;
    if (value.is_string() && is_address(name, value)) kept[name] = address_alone(value);
  }
  return kept;
}

void restore_credentials(Message& settings, const hcl::Attributes& block) {
  for (const auto& [name, value] : block) {
    if (!value) continue;
    if (name.starts_with("headers.")) settings["headers"][name.substr(name.find('.') + 1)] = *value;
    const bool is_same_address = settings.contains(name) && settings[name] == address_alone(*value);
    if (!name.contains('.') && (is_credential(name) || is_same_address)) settings[name] = *value;
  }
}

Location location_in(std::string_view type, const hcl::Attributes& settings, const Path& folder) {
  const std::vector<std::string> wanted = comma_separated(kind_of_backend(type).settings);
  Location location;
  for (const auto& [name, value] : settings) {
    if (value == "" || !is_among(name, wanted)) continue;
    std::string text = value.value_or("");
    if (type == "local") {
      text = Path(text).is_absolute() ? Path(text).lexically_relative(folder) : Path(text).lexically_normal();
    } else if (is_address(name, text)) {
      text = address_alone(std::move(text));
    }
    location[name] = value ? crypto::sha256_hex(text).substr(0, 16) : "";
  }
  return location;
}

hcl::Attributes settings_in(std::string_view type, const Environment& environment) {
  hcl::Attributes settings;
  for (const std::string& pair : comma_separated(kind_of_backend(type).variables)) {
    const std::vector<std::string_view> sides = split(pair, '=');
    if (std::optional<std::string> value = environment.get(sides[1]))
      settings[std::string(sides[0])] = std::move(value);
  }
  return settings;
}

Result<hcl::Attributes> read_backend_config(std::span<const std::string> options, const Path& working_directory) {
  hcl::Attributes settings;
  for (const std::string& option : options) {
    hcl::Attributes more;
    if (const std::size_t equals = option.find('='); equals != std::string::npos) {
      hcl::Tokens tokens(option);
      const std::string value = option.substr(equals + 1);
      const bool is_expression = trim(value).starts_with('{') || trim(value).starts_with('[');
      more = is_expression ? hcl::read_attributes(tokens)
                           : hcl::Attributes{{std::string(trim(option.substr(0, equals))), value}};
    } else if (!option.empty()) {
      const Result<std::string> text = read_text_file(working_directory / option);
      if (!text) return fail(Code::kInvalid, "-backend-config: " + text.error().message, "It says which state to use.");
      hcl::Tokens tokens(*text);
      more = option.ends_with(".json") ? hcl::attributes_in(json::parse_message(*text)) : hcl::read_attributes(tokens);
    }
    more.merge(settings);  // A later option wins.
    settings = std::move(more);
  }
  return settings;
}

}  // namespace tfkeep::engine
