#include "wrapper/run/loopback.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "tfstate/document.h"
#include "wrapper/run/outputs.h"

namespace tfkeep::wrapper {
namespace {

constexpr std::string_view kPath = "/state";

// `terraform_remote_state` saves its settings in the reader's state, and our port differs in every run. So the stack
// that it wants is named in the user name, and the address is left to the environment.
constexpr std::string_view kOutputsUser = "outputs/";

}  // namespace

Loopback::Loopback(const Project& project, backend::Endpoint& endpoint, std::string operation)
    : project_(project),
      endpoint_(endpoint),
      operation_(std::move(operation)),
      password_(crypto::random_hex(32)),
      api_path_("/api/" + crypto::random_hex(32)) {}

Result<std::unique_ptr<Loopback>> Loopback::start(const Project& project, backend::Endpoint& endpoint,
                                                  std::string operation) {
  auto loopback = std::make_unique<Loopback>(project, endpoint, std::move(operation));
  auto server = net::Server::listen({.port = project.settings().port}, *loopback);
  if (!server) return fail(Code::kFailed, server.error().message, "Choose another `port`, or 0 for any free one.");
  loopback->server_ = *std::move(server);
  return loopback;
}

void Loopback::configure(Environment& environment) const {
  environment.unset_prefix("TF_HTTP_");
  for (const char* name : {"TF_HTTP_ADDRESS", "TF_HTTP_LOCK_ADDRESS", "TF_HTTP_UNLOCK_ADDRESS"}) {
    environment.set(name, std::format("http://127.0.0.1:{}{}", server_->port(), kPath));
  }
  environment.set("TF_HTTP_USERNAME", "tfkeep");
  environment.set("TF_HTTP_PASSWORD", std::string(password_.expose()));
}

std::string Loopback::api_url() const {
  return std::format("http://127.0.0.1:{}{}", server_->port(), api_path_.expose());
}

bool Loopback::is_for_api(const net::Request& request) const {
  const std::size_t size = api_path_.expose().size();
  return request.path().size() > size &&
         crypto::equal_in_constant_time(request.path().substr(0, size), api_path_.expose());
}

std::expected<std::size_t, net::Response> Loopback::admit(const net::Request& request) {
  if (!is_for_api(request)) {
    const std::optional<backend::Credentials> credentials = backend::basic_credentials(request);
    if (!credentials || !crypto::equal_in_constant_time(credentials->password.expose(), password_.expose())) {
      return std::unexpected(net::Response{.status = 401, .headers = {{"www-authenticate", "Basic realm=\"tfkeep\""}}});
    }
    // Not 404, which would mean an empty state.
    if (request.path() != kPath || (credentials->user.starts_with(kOutputsUser) && request.method != "GET")) {
      return std::unexpected(net::Response{.status = 403});
    }
  }
  if (parse_unsigned(net::header(request.headers, "content-length")) > tfstate::kMaxStateSize) {
    project_.host().console->error({.message = "the state is larger than the limit of 1 GiB",
                                    .hint = "The engine keeps it in errored.tfstate. Split the configuration."});
  }
  return tfstate::kMaxStateSize;
}

Result<net::Response> Loopback::serve_api(net::Request request) {
  if (!api_)
    api_.emplace(endpoint_, api_url(), project_.workspace(),
                 state::Lock::ours(operation_, project_.host().clock->now()));
  const std::string path(request.path().substr(api_path_.expose().size() + 1));
  return api_->serve(path, std::move(request));
}

Result<net::Response> Loopback::serve_http(net::Request request) {
  const std::string user = backend::basic_credentials(request).value().user;
  if (!user.starts_with(kOutputsUser)) return backend::serve(endpoint_, std::move(request));
  return net::Response{.body = TRY(read_outputs(project_, user.substr(kOutputsUser.size())))};
}

net::Response Loopback::handle(net::Request request) {
  if (auto admitted = admit(request); !admitted) return std::move(admitted).error();
  const bool is_api = is_for_api(request);
  Result<net::Response> response;
  try {
    response = is_api ? serve_api(std::move(request)) : serve_http(std::move(request));
  } catch (const std::bad_alloc& exception) {
    response = std::unexpected(error_from(exception));
  }
  if (response) return *std::move(response);
  const Error& error = response.error();
  // Under -lock-timeout the engine asks again and again.
  if (std::exchange(last_error_, error.message) != error.message) project_.host().console->error(error);
  return is_api ? backend::RemoteBackend::refusal(error) : backend::refusal(error);
}

}  // namespace tfkeep::wrapper
