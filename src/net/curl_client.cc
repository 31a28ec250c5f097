#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <chrono>
#include <deque>
#include <format>
#include <mutex>

#include "base/handle.h"
#include "base/text.h"
#include "net/client.h"
#include "os/lazy_library.h"
#include "os/platform.h"

namespace tfkeep::net {
namespace {

constexpr const char* kCurl = TFKEEP_LIBRARY("curl", "4");
TFKEEP_LAZY(kCurl, curl_easy_cleanup);
TFKEEP_LAZY(kCurl, curl_easy_getinfo);
TFKEEP_LAZY(kCurl, curl_easy_init);
TFKEEP_LAZY(kCurl, curl_easy_nextheader);
TFKEEP_LAZY(kCurl, curl_easy_perform);
TFKEEP_LAZY(kCurl, curl_easy_reset);
TFKEEP_LAZY(kCurl, curl_easy_setopt);
TFKEEP_LAZY(kCurl, curl_easy_strerror);
TFKEEP_LAZY(kCurl, curl_slist_append);
TFKEEP_LAZY(kCurl, curl_slist_free_all);

using Easy = Handle<CURL, curl_easy_cleanup>;
using HeaderList = Handle<curl_slist, curl_slist_free_all>;

constexpr long kConnectSeconds = 5;
constexpr long kAuthorityCacheSeconds = 2;

std::size_t append_to(char* data, std::size_t /*one*/, std::size_t size, void* body) {
  std::string& text = *static_cast<std::string*>(body);
  // Grown by hand, so that a large body has its huge pages before anything is copied into them.
  if (text.size() + size > text.capacity()) {
    std::string larger;
    larger.reserve(2 * (text.size() + size));
    os::prefer_huge_pages(larger);
    larger += text;
    text = std::move(larger);
  }
  text.append(data, size);
  return size;
}

int ask_to_give_up(void* call, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return static_cast<const Call*>(call)->gives_up() ? 1 : 0;
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

// Set while this thread's request runs, if TLS has failed in a way that another try would too. libcurl has no code
// for that: it reports a refused client certificate as it does a lost connection.
thread_local bool met_tls_refusal = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void note_tls_event(const SSL* /*connection*/, int event, int level_and_kind) {
  const bool is_fatal_alert = event == SSL_CB_READ_ALERT && level_and_kind / 256 == SSL3_AL_FATAL;
  if (is_fatal_alert && level_and_kind % 256 != SSL_AD_INTERNAL_ERROR) met_tls_refusal = true;
  // These come of a server that speaks no TLS, or none that we do.
  const int reason = event == SSL_CB_CONNECT_EXIT ? ERR_GET_REASON(ERR_peek_error()) : 0;
  if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_PACKET_LENGTH_TOO_LONG ||
      reason == SSL_R_UNSUPPORTED_PROTOCOL)
    met_tls_refusal = true;
}

CURLcode watch_tls(CURL* /*easy*/, void* context, void* /*unused*/) {
  SSL_CTX_set_info_callback(static_cast<SSL_CTX*>(context), note_tls_event);
  return CURLE_OK;
}

Result<HeaderList> header_list(const Headers& headers) {
  HeaderList list(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : headers) {
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return fail(Code::kInvalid, std::format("the value for the header {} has a line break in it", name));
    }
    curl_slist_append(list.get(), std::format("{}: {}", name, value).c_str());
  }
  return list;
}

// libcurl checks the certificate against the URL's host, so a server's name goes there, and the connection elsewhere.
HeaderList apply_detour(CURL* easy, const Call& call) {
  if (call.tls.server_name.empty() && call.connect_to.empty()) return nullptr;
  const std::string host = url_host(host_and_port(call.url).host);
  if (!call.tls.server_name.empty()) {
    std::string url = call.url;
    url.replace(url.find(host, url.find("//")), host.size(), call.tls.server_name);
    curl_easy_setopt(easy, CURLOPT_URL, url.c_str());
  }
  HeaderList detour(curl_slist_append(
      nullptr, std::format("::{}:", call.connect_to.empty() ? host : url_host(call.connect_to)).c_str()));
  curl_easy_setopt(easy, CURLOPT_CONNECT_TO, detour.get());
  return detour;
}

std::unexpected<Error> failure(CURL* easy, CURLcode code, const Call& call, std::string_view detail) {
  const std::string origin = call.url.substr(0, call.url.find('/', call.url.find("//") + 2));
  const std::string message = std::format("{}: {}", origin, detail.empty() ? curl_easy_strerror(code) : detail);
  if (code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_CERTPROBLEM) {
    return fail(Code::kFailed, message, "Check that the certificate and key files that you name exist, and hold PEM.");
  }
  if (code == CURLE_PEER_FAILED_VERIFICATION || met_tls_refusal) {
    return fail(Code::kFailed, message, "Check that it speaks TLS, and the CA and client certificates that you give.");
  }
  if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL) {
    return fail(Code::kInvalid, message, "Write the address as https://HOST:PORT.");
  }
  long sent = 0;
  curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &sent);
  const bool may_have_arrived = sent > 0 || code == CURLE_SEND_ERROR;
  return fail(may_have_arrived ? Code::kOutcomeUnknown : Code::kUnavailable, message,
              "Check the address, and that the service is up.");
}

class CurlClient final : public Client {
 public:
  explicit CurlClient(const Environment& environment)
      : environment_(environment),
        no_proxy_("localhost,127.0.0.0/8,::1," +
                  environment.get("no_proxy").value_or(environment.get("NO_PROXY").value_or(""))) {
    if (no_proxy_.ends_with(",*")) no_proxy_ = "*";
  }

  Result<Response> send(const Call& call) override {
    Easy easy = take();
    Result<Response> response = perform(easy.get(), call);
    curl_easy_reset(easy.get());
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    while (!idle_.empty() && now - idle_.front().since > kLongestIdle) idle_.pop_front();
    if (response) idle_.push_back({std::move(easy), now});
    return response;
  }

 private:
  // It keeps its connections open. Those that only a busy moment needed sink to the front, and go.
  struct Idle {
    Easy easy;
    std::chrono::steady_clock::time_point since;
  };
  static constexpr std::chrono::seconds kLongestIdle{15};

  Easy take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return Easy(curl_easy_init());
    Easy easy = std::move(idle_.back().easy);
    idle_.pop_back();
    return easy;
  }

  void configure(CURL* easy, const Call& call) const {
    curl_easy_setopt(easy, CURLOPT_URL, call.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call.method.c_str());
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "tfkeep");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, call.is_direct ? "*" : no_proxy_.c_str());
    curl_easy_setopt(easy, CURLOPT_PROXY, or_null(call.proxy));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_MAXCONNECTS, 2L);  // Each conditional write leaves one more open.
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, static_cast<long>(call.patience / 1s));
    curl_easy_setopt(easy, CURLOPT_MAXFILESIZE_LARGE, curl_off_t{call.max_response_size});
    if (call.gives_up) {
      curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
      curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, ask_to_give_up);
      curl_easy_setopt(easy, CURLOPT_XFERINFODATA, &call);
    }
    // On a connection that it reused, libcurl sends a request again if no reply comes.
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, call.is_conditional_write ? 1L : 0L);
    if (call.method == "POST" || call.method == "PUT" || !call.body.empty()) {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call.body.empty() ? "" : call.body.data());
    }

    const Tls trusted =
        call.tls.ca_file.empty() && call.tls.ca_folder.empty() ? system_authorities(environment_) : call.tls;
    curl_easy_setopt(easy, CURLOPT_CAINFO, or_null(trusted.ca_file));
    curl_easy_setopt(easy, CURLOPT_CAPATH, or_null(trusted.ca_folder));
    // A private authority's file changes while we run, when the authority is rotated.
    if (!call.tls.ca_file.empty()) curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, kAuthorityCacheSeconds);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, watch_tls);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, or_null(call.tls.certificate_file));
    curl_easy_setopt(easy, CURLOPT_SSLKEY, or_null(call.tls.key_file));
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, call.tls.trusts_anyone ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, call.tls.trusts_anyone ? 0L : 2L);

    if (const std::optional<AwsSigning>& signing = call.signing) {
      curl_easy_setopt(easy, CURLOPT_AWS_SIGV4,
                       std::format("aws:amz:{}:{}", signing->region, signing->service).c_str());
      curl_easy_setopt(easy, CURLOPT_USERNAME, signing->key_id.c_str());
      curl_easy_setopt(easy, CURLOPT_PASSWORD, std::string(signing->secret).c_str());
    }
  }

  Result<Response> perform(CURL* easy, const Call& call) const {
    Response response;
    std::array<char, CURL_ERROR_SIZE> detail{};
    const HeaderList headers = TRY(header_list(call.headers));
    met_tls_refusal = false;
    configure(easy, call);
    const HeaderList detour = apply_detour(easy, call);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail.data());
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, append_to);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &response.body);
    if (const CURLcode code = curl_easy_perform(easy); code != CURLE_OK)
      return failure(easy, code, call, detail.data());

    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    response.status = static_cast<int>(status);
    for (curl_header* one = nullptr; (one = curl_easy_nextheader(easy, CURLH_HEADER, -1, one)) != nullptr;) {
      response.headers.emplace(to_lower(one->name), one->value);
    }
    return response;
  }

  Environment environment_;
  std::string no_proxy_;
  std::mutex mutex_;
  std::deque<Idle> idle_;  // Guarded by mutex_.
};

}  // namespace

std::shared_ptr<Client> make_client(const Environment& environment) {
  return std::make_shared<CurlClient>(environment);
}

}  // namespace tfkeep::net
