#include "protocol/backend/loopback.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "tfstate/document.h"

namespace tfkeep::backend {
namespace {

constexpr std::string_view kPath = "/state";

// `terraform_remote_state` saves its settings in the reader's state, and our port differs in every run. So the stack
// that it wants is named in the user name, and the address is left to the environment.
constexpr std::string_view kOutputsUser = "outputs/";

}  // namespace

Loopback::Loopback(Endpoint& endpoint, Options options)
    : endpoint_(endpoint),
      options_(std::move(options)),
      password_(crypto::random_hex(32)),
      api_path_("/api/" + crypto::random_hex(32)) {}

Result<std::unique_ptr<Loopback>> Loopback::start(Endpoint& endpoint, Options options) {
  auto loopback = std::make_unique<Loopback>(endpoint, std::move(options));
  auto server = net::Server::listen({.port = loopback->options_.port}, *loopback);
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
    const std::optional<Credentials> credentials = basic_credentials(request);
    if (!credentials || !crypto::equal_in_constant_time(credentials->password.expose(), password_.expose())) {
      return std::unexpected(net::Response{.status = 401, .headers = {{"www-authenticate", "Basic realm=\"tfkeep\""}}});
    }
    // Not 404, which would mean an empty state.
    if (request.path() != kPath || (credentials->user.starts_with(kOutputsUser) && request.method != "GET")) {
      return std::unexpected(net::Response{.status = 403});
    }
  }
  if (parse_unsigned(net::header(request.headers, "content-length")) > tfstate::kMaxStateSize && options_.report) {
    options_.report({.message = "the state is larger than the limit of 1 GiB",
                     .hint = "The engine keeps it in errored.tfstate. Split the configuration."});
  }
  return tfstate::kMaxStateSize;
}

Result<net::Response> Loopback::serve_api(net::Request request) {
  if (!api_) api_.emplace(endpoint_, api_url(), options_.workspace, options_.lock());
  const std::string path(request.path().substr(api_path_.expose().size() + 1));
  return api_->serve(path, std::move(request));
}

Result<net::Response> Loopback::serve_http(net::Request request) {
  const std::string user = basic_credentials(request).value().user;
  if (!user.starts_with(kOutputsUser)) return backend::serve(endpoint_, std::move(request));
  if (!options_.read_outputs) return fail(Code::kDenied, "this backend serves no other stack");
  return net::Response{.body = TRY(options_.read_outputs(user.substr(kOutputsUser.size())))};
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
  if (std::exchange(last_error_, error.message) != error.message && options_.report) options_.report(error);
  return is_api ? RemoteBackend::refusal(error) : refusal(error);
}

}  // namespace tfkeep::backend
