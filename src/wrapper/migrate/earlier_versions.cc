#include "wrapper/migrate/earlier_versions.h"

#include <set>

#include "base/text.h"
#include "cloud/aws/bucket.h"
#include "cloud/aws/identity/chain.h"
#include "cloud/aws/identity/sources.h"
#include "tfstate/fence.h"
#include "wrapper/remote/tfe_host.h"

namespace tfkeep::wrapper {
namespace {

// The first of these that has a value. Later names are older ones.
std::optional<std::string> first_setting(const hcl::Attributes& settings, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::optional<std::string> value = engine::setting_or(settings, name); value != "") return value;
  }
  return std::nullopt;
}

void sign_with(Environment& environment, std::string_view id, std::string_view secret, std::string_view token) {
  environment.set("AWS_ACCESS_KEY_ID", std::string(id));
  environment.set("AWS_SECRET_ACCESS_KEY", std::string(secret));
  environment.set("AWS_SESSION_TOKEN", std::string(token));
  for (const char* name : {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}) environment.unset(name);
}

// As the s3 backend would reach it.
Result<aws::Bucket> bucket_of_backend(const Project& project, const hcl::Attributes& settings) {
  const auto get = [&](std::initializer_list<const char*> names) { return first_setting(settings, names); };
  Environment environment = project.host().environment;
  const auto pass = [&](const char* variable, const std::optional<std::string>& value) {
    if (value) environment.set(variable, *value);
  };
  pass("AWS_SHARED_CREDENTIALS_FILE", get({"shared_credentials_files", "shared_credentials_file"}));
  pass("AWS_CONFIG_FILE", get({"shared_config_files"}));
  pass("AWS_ENDPOINT_URL_STS", get({"endpoints.sts", "sts_endpoint"}));
  aws::Overrides overrides{.region = get({"region"}), .profile = get({"profile"})};
  if (const std::optional<std::string> id = get({"access_key"})) {
    sign_with(environment, *id, get({"secret_key"}).value_or(""), get({"token"}).value_or(""));
    overrides.profile.reset();
  }
  if (const std::optional<std::string> role = get({"assume_role.role_arn", "role_arn"})) {
    const aws::Caller caller = TRY(aws::Caller::create(environment, project.host().transport(), overrides));
    const aws::Credentials assumed = TRY(aws::assume_named_role(
        caller, *role, get({"assume_role.external_id", "external_id"}), TRY(aws::find_credentials(caller))));
    sign_with(environment, assumed.key_id, assumed.secret.expose(), assumed.token.expose());
    overrides = {.region = TRY(caller.region())};
  }
  aws::BucketOptions options{.name = get({"bucket"}).value_or(""), .endpoint = get({"endpoints.s3", "endpoint"})};
  if (!options.endpoint) options.endpoint = environment.get("AWS_S3_ENDPOINT");
  if (get({"use_path_style", "force_path_style"}) == "true") options.path_style = true;
  return aws::Bucket::open(TRY(aws::Session::create(environment, project.host().transport(), overrides)), options);
}

Result<std::vector<EarlierVersion>> versions_in_s3(const Project& project, const hcl::Attributes& settings,
                                                   const std::string& workspace) {
  const aws::Bucket bucket = TRY(bucket_of_backend(project, settings));
  const std::string key = engine::s3_key(settings, workspace).value_or("");
  std::vector<EarlierVersion> versions;
  for (const aws::ObjectVersion& one : TRY(bucket.versions(key))) {
    versions.push_back({.created = one.created, .read = [bucket, key, id = one.id]() -> Result<std::string> {
                          return TRY(bucket.get(key, id)).value_or(aws::Object()).bytes;
                        }});
  }
  return versions;
}

Result<std::vector<EarlierVersion>> versions_in_tfe(const Project& project, const hcl::Attributes& settings,
                                                    const std::string& workspace) {
  const TfeHost host = TRY(TfeHost::named_by(project, settings));
  const Message listed =
      TRY(host.all_pages(host.tfe("state-versions"),
                         {{"filter[organization][name]", engine::setting_or(settings, "organization").value_or("")},
                          {"filter[workspace][name]", engine::remote_workspace(settings, workspace).value_or("")}}));
  std::vector<EarlierVersion> versions;
  for (const Message& one : listed) {
    const Message& about = one.at("attributes");
    if (about.value("status", Message("finalized")) != "finalized") continue;
    // A link is asked for when it is needed, because it expires.
    const auto read =
        [host, path = host.tfe("state-versions/" + percent_encode(one.value("id", "")))]() -> Result<std::string> {
      const Message link = TRY(host.call("GET", path))["data"]["attributes"]["hosted-state-download-url"];
      if (link.is_string()) return host.download(link);
      return fail(Code::kDenied, std::format("{} offers no download of an earlier version", host.name()),
                  "Check that your token may read the workspace's state.");
    };
    versions.push_back({.created = parse_time(about.value("created-at", "")).value_or(Time()), .read = read});
  }
  std::ranges::reverse(versions);
  return versions;
}

std::unexpected<Error> fail_reading_history(Error error) {
  error.hint = "S3 must allow s3:ListBucketVersions and s3:GetObjectVersion. Mend that, or leave out --history.";
  return fail("cannot read the history", std::move(error));
}

}  // namespace

bool keeps_history(std::string_view backend_type) {
  return backend_type == "s3" || backend_type == "cloud" || backend_type == "remote";
}

Result<> check_keeps_history(const OldStates& old) {
  if (old.backend && keeps_history(old.backend->type)) return {};
  return fail(Code::kInvalid, "--history can read only the s3, cloud and remote backends", "Leave it out.");
}

Result<std::vector<EarlierVersion>> earlier_versions(const Project& project, const BackendSettings& backend,
                                                     const OldState& current) {
  const bool is_s3 = backend.type == "s3";
  Result<std::vector<EarlierVersion>> found =
      (is_s3 ? versions_in_s3 : versions_in_tfe)(project, backend.attributes(), current.old_workspace);
  if (!found && is_s3) return fail_reading_history(found.error());
  std::vector<EarlierVersion> versions = TRY(std::move(found));
  if (!versions.empty()) versions.pop_back();
  for (EarlierVersion& version : versions) {
    version.read = [read = std::move(version.read), is_s3,
                    stamp = tfstate::read_stamp(current.bytes)]() -> Result<std::string> {
      Result<std::string> fetched = read();
      if (!fetched && is_s3) return fail_reading_history(fetched.error());
      std::string bytes = TRY(std::move(fetched));
      if (!tfstate::looks_like_state(bytes) || tfstate::is_fence(bytes) || tfstate::read_stamp(bytes) == stamp)
        bytes.clear();
      return bytes;
    };
  }
  return versions;
}

Result<std::uint64_t> store_earlier_versions(State& state, std::span<const EarlierVersion> versions) {
  const std::vector<state::Version> stored = TRY(state.history());
  std::set<std::string> digests;
  for (const state::Version& version : stored) digests.insert(version.digest);
  const Time reached = stored.empty() ? Time() : stored.back().created;
  state::VersionId last = stored.empty() ? state::VersionId() : stored.back().id();
  for (const EarlierVersion& version : versions) {
    if (version.created < reached) continue;
    const std::string bytes = TRY(version.read());
    if (bytes.empty() || (version.created == reached && digests.contains(keyed_digest(state.keyring(), bytes))))
      continue;
    const state::Write write{
        .operation = std::string(state::kEarlier), .who = user_at_host(), .base = last, .created = version.created};
    last = TRY(state.commit(bytes, write)).id();
  }
  return last.number;
}

}  // namespace tfkeep::wrapper
