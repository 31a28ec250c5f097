// The credentials of a container and of an instance, by AWS's own C runtime. It starts on first use, and leaves no
// thread behind.

#include <aws/auth/credentials.h>
#include <aws/common/thread.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/io/tls_channel_handler.h>

#include <functional>
#include <future>
#include <limits>
#include <mutex>

#include "base/handle.h"
#include "base/text.h"
#include "cloud/aws/identity/sources.h"
#include "os/lazy_library.h"

namespace tfkeep::aws {
namespace {

constexpr const char* kRuntime = TFKEEP_LIBRARY("aws-c-auth", "1.0.0");
TFKEEP_LAZY(kRuntime, aws_auth_library_init);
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
TFKEEP_LAZY(kRuntime, aws_credentials_provider_release);
TFKEEP_LAZY(kRuntime, aws_default_allocator);
TFKEEP_LAZY(kRuntime, aws_error_str);
TFKEEP_LAZY(kRuntime, aws_event_loop_group_new_default);
TFKEEP_LAZY(kRuntime, aws_event_loop_group_release);
TFKEEP_LAZY(kRuntime, aws_host_resolver_new_default);
TFKEEP_LAZY(kRuntime, aws_host_resolver_release);
TFKEEP_LAZY(kRuntime, aws_last_error);
TFKEEP_LAZY(kRuntime, aws_thread_join_all_managed);
TFKEEP_LAZY(kRuntime, aws_tls_client_ctx_new);
TFKEEP_LAZY(kRuntime, aws_tls_ctx_options_clean_up);
TFKEEP_LAZY(kRuntime, aws_tls_ctx_options_init_default_client);
TFKEEP_LAZY(kRuntime, aws_tls_ctx_release);

using Provider = Handle<aws_credentials_provider, aws_credentials_provider_release>;

aws_allocator* allocator() { return aws_default_allocator(); }

aws_byte_cursor cursor_of(std::string_view text) { return aws_byte_cursor_from_array(text.data(), text.size()); }
std::string text_of(aws_byte_cursor bytes) { return {reinterpret_cast<const char*>(bytes.ptr), bytes.len}; }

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

Result<Credentials> instance_credentials(const Caller& caller) {
  if (to_lower(caller.environment().get("AWS_EC2_METADATA_DISABLED").value_or("")) == "true")
    return fail(Code::kFailed, "instance metadata is disabled");
  std::optional<std::string> endpoint = caller.setting("ec2_metadata_service_endpoint");
  if (!endpoint && caller.setting("ec2_metadata_service_endpoint_mode").transform(to_lower) == "ipv6")
    endpoint = "http://[fd00:ec2::254]";
  const bool needs_token = TRY(caller.is_on("ec2_metadata_v1_disabled"));
  return ask([&](aws_client_bootstrap* bootstrap) {
    aws_credentials_provider_imds_options options{.bootstrap = bootstrap};
    options.ec2_metadata_v1_disabled = needs_token;
    if (endpoint) options.imds_endpoint = cursor_of(*endpoint);
    return aws_credentials_provider_new_imds(allocator(), &options);
  });
}

}  // namespace tfkeep::aws
