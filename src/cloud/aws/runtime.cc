#include "cloud/aws/runtime.h"

#include <aws/auth/credentials.h>
#include <aws/common/string.h>
#include <aws/common/thread.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/io/tls_channel_handler.h>
#include <aws/sdkutils/aws_profile.h>

#include <format>
#include <functional>
#include <future>
#include <limits>
#include <mutex>

#include "base/handle.h"
#include "base/text.h"
#include "cloud/aws/profile_text.h"
#include "os/lazy_library.h"

namespace tfkeep::aws {
namespace {

constexpr const char* kRuntime = TFKEEP_LIBRARY("aws-c-auth", "1.0.0");
TFKEEP_LAZY(kRuntime, aws_auth_library_init);
TFKEEP_LAZY(kRuntime, aws_byte_buf_from_array);
TFKEEP_LAZY(kRuntime, aws_byte_cursor_from_array);
TFKEEP_LAZY(kRuntime, aws_client_bootstrap_new);
TFKEEP_LAZY(kRuntime, aws_client_bootstrap_release);
TFKEEP_LAZY(kRuntime, aws_credentials_get_access_key_id);
TFKEEP_LAZY(kRuntime, aws_credentials_get_expiration_timepoint_seconds);
TFKEEP_LAZY(kRuntime, aws_credentials_get_secret_access_key);
TFKEEP_LAZY(kRuntime, aws_credentials_get_session_token);
TFKEEP_LAZY(kRuntime, aws_credentials_provider_get_credentials);
TFKEEP_LAZY(kRuntime, aws_credentials_provider_new_ecs_from_environment);
TFKEEP_LAZY(kRuntime, aws_credentials_provider_new_imds);
TFKEEP_LAZY(kRuntime, aws_credentials_provider_new_process);
TFKEEP_LAZY(kRuntime, aws_credentials_provider_release);
TFKEEP_LAZY(kRuntime, aws_default_allocator);
TFKEEP_LAZY(kRuntime, aws_error_str);
TFKEEP_LAZY(kRuntime, aws_event_loop_group_new_default);
TFKEEP_LAZY(kRuntime, aws_event_loop_group_release);
TFKEEP_LAZY(kRuntime, aws_host_resolver_new_default);
TFKEEP_LAZY(kRuntime, aws_host_resolver_release);
TFKEEP_LAZY(kRuntime, aws_last_error);
TFKEEP_LAZY(kRuntime, aws_profile_collection_get_profile);
TFKEEP_LAZY(kRuntime, aws_profile_collection_get_section);
TFKEEP_LAZY(kRuntime, aws_profile_collection_new_from_buffer);
TFKEEP_LAZY(kRuntime, aws_profile_collection_new_from_merge);
TFKEEP_LAZY(kRuntime, aws_profile_collection_release);
TFKEEP_LAZY(kRuntime, aws_profile_get_property);
TFKEEP_LAZY(kRuntime, aws_profile_property_get_value);
TFKEEP_LAZY(kRuntime, aws_string_destroy);
TFKEEP_LAZY(kRuntime, aws_string_new_from_c_str);
TFKEEP_LAZY(kRuntime, aws_thread_join_all_managed);
TFKEEP_LAZY(kRuntime, aws_tls_client_ctx_new);
TFKEEP_LAZY(kRuntime, aws_tls_ctx_options_clean_up);
TFKEEP_LAZY(kRuntime, aws_tls_ctx_options_init_default_client);
TFKEEP_LAZY(kRuntime, aws_tls_ctx_release);

using Collection = Handle<aws_profile_collection, aws_profile_collection_release>;
using Provider = Handle<aws_credentials_provider, aws_credentials_provider_release>;
using String = Handle<aws_string, aws_string_destroy>;

aws_allocator* allocator() { return aws_default_allocator(); }

String string_of(const std::string& text) { return String(aws_string_new_from_c_str(allocator(), text.c_str())); }
aws_byte_cursor cursor_of(std::string_view text) { return aws_byte_cursor_from_array(text.data(), text.size()); }
std::string text_of(aws_byte_cursor bytes) { return {reinterpret_cast<const char*>(bytes.ptr), bytes.len}; }

// Null if there is no such file.
Result<Collection> read_collection(const Path& path, aws_profile_source_type type) {
  const Secret file(TRY(read_file_if_present(path)).value_or(""));
  const Secret plain = TRY(plain_profile_text(path, without_byte_order_mark(file.expose())));
  const std::string_view text = plain.expose();
  if (text.empty()) return Collection();
  const aws_byte_buf buffer = aws_byte_buf_from_array(text.data(), text.size());
  Collection collection(aws_profile_collection_new_from_buffer(allocator(), &buffer, type));
  if (collection) return collection;
  return fail(Code::kInvalid, std::format("{} is not a valid AWS profile file", path.string()), kProfileSyntax);
}

std::optional<std::string> property_of(const aws_profile_collection* collection, aws_profile_section_type type,
                                       const std::string& name, const std::string& property) {
  const aws_profile* section =
      collection ? aws_profile_collection_get_section(collection, type, string_of(name).get()) : nullptr;
  const aws_profile_property* found = section ? aws_profile_get_property(section, string_of(property).get()) : nullptr;
  if (found == nullptr || aws_profile_property_get_value(found)->len == 0) return std::nullopt;
  return aws_string_c_str(aws_profile_property_get_value(found));
}

std::unexpected<Error> failure(int code) { return fail(Code::kFailed, aws_error_str(code)); }

void deliver(aws_credentials* given, int error, void* promise) {
  Result<Credentials> result = failure(error);
  if (given != nullptr) {
    result = Credentials{.key_id = text_of(aws_credentials_get_access_key_id(given)),
                         .secret = Secret(text_of(aws_credentials_get_secret_access_key(given))),
                         .token = Secret(text_of(aws_credentials_get_session_token(given)))};
    const std::uint64_t expires = aws_credentials_get_expiration_timepoint_seconds(given);
    if (expires != std::numeric_limits<std::uint64_t>::max()) result->expires = Time(std::chrono::seconds(expires));
  }
  static_cast<std::promise<Result<Credentials>>*>(promise)->set_value(std::move(result));
}

// Asks the provider that `make` builds, on an event loop that lasts only as long.
Result<Credentials> ask(const std::function<aws_credentials_provider*(aws_client_bootstrap*)>& make) {
  static std::mutex one_at_a_time;  // Because joining the runtime's threads joins all of them.
  const std::scoped_lock lock(one_at_a_time);
  aws_auth_library_init(allocator());

  std::promise<Result<Credentials>> promise;
  std::future<Result<Credentials>> answer = promise.get_future();
  {
    const Handle<aws_event_loop_group, aws_event_loop_group_release> loop(
        aws_event_loop_group_new_default(allocator(), 1, nullptr));
    const aws_host_resolver_default_options resolving{.max_entries = 2, .el_group = loop.get()};
    const Handle<aws_host_resolver, aws_host_resolver_release> resolver(
        aws_host_resolver_new_default(allocator(), &resolving));
    const aws_client_bootstrap_options connecting{.event_loop_group = loop.get(), .host_resolver = resolver.get()};
    const Handle<aws_client_bootstrap, aws_client_bootstrap_release> bootstrap(
        aws_client_bootstrap_new(allocator(), &connecting));
    const Provider provider(make(bootstrap.get()));
    if (!provider || aws_credentials_provider_get_credentials(provider.get(), deliver, &promise) != AWS_OP_SUCCESS) {
      promise.set_value(failure(aws_last_error()));
    }
    answer.wait();
  }
  aws_thread_join_all_managed();
  return answer.get();
}

}  // namespace

Result<Profiles> Profiles::load(const Environment& environment) {
  const Path home = Path(environment.get("HOME").value_or("/")) / ".aws";
  const Collection config =
      TRY(read_collection(environment.get("AWS_CONFIG_FILE").value_or(home / "config"), AWS_PST_CONFIG));
  const Collection credentials = TRY(read_collection(
      environment.get("AWS_SHARED_CREDENTIALS_FILE").value_or(home / "credentials"), AWS_PST_CREDENTIALS));
  Profiles profiles;
  if (config || credentials) {
    profiles.merged_ = Collection(aws_profile_collection_new_from_merge(allocator(), config.get(), credentials.get()));
  }
  return profiles;
}

bool Profiles::has(const std::string& profile) const {
  return merged_ && aws_profile_collection_get_profile(merged_.get(), string_of(profile).get()) != nullptr;
}

std::optional<std::string> Profiles::get(const std::string& profile, const std::string& property) const {
  return property_of(merged_.get(), AWS_PROFILE_SECTION_TYPE_PROFILE, profile, property);
}

std::optional<std::string> Profiles::get_of_sso_session(const std::string& session, const std::string& property) const {
  return property_of(merged_.get(), AWS_PROFILE_SECTION_TYPE_SSO_SESSION, session, property);
}

Result<Credentials> Profiles::run_credential_process(const std::string& profile) const {
  return ask([&](aws_client_bootstrap* /*unused*/) {
    const aws_credentials_provider_process_options options{.profile_to_use = cursor_of(profile),
                                                           .config_profile_collection_cached = merged_.get()};
    return aws_credentials_provider_new_process(allocator(), &options);
  });
}

Result<Credentials> container_credentials() {
  return ask([](aws_client_bootstrap* bootstrap) {
    aws_tls_ctx_options tls_options{};
    aws_tls_ctx_options_init_default_client(&tls_options, allocator());
    const Handle<aws_tls_ctx, aws_tls_ctx_release> tls(aws_tls_client_ctx_new(allocator(), &tls_options));
    aws_tls_ctx_options_clean_up(&tls_options);
    const aws_credentials_provider_ecs_environment_options options{.bootstrap = bootstrap, .tls_ctx = tls.get()};
    return aws_credentials_provider_new_ecs_from_environment(allocator(), &options);
  });
}

Result<Credentials> instance_credentials(const std::optional<std::string>& endpoint) {
  return ask([&](aws_client_bootstrap* bootstrap) {
    aws_credentials_provider_imds_options options{.bootstrap = bootstrap};
    if (endpoint) options.imds_endpoint = cursor_of(*endpoint);
    return aws_credentials_provider_new_imds(allocator(), &options);
  });
}

}  // namespace tfkeep::aws
