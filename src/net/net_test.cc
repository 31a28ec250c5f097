#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "base/base_testing.h"
#include "net/address.h"
#include "net/client.h"
#include "net/server.h"

namespace tfkeep::net {
namespace {

class Http : public testing::Test, public Handler {  // NOLINT(misc-multiple-inheritance)
 public:
  std::expected<std::size_t, Response> admit(const Request& request) override {
    if (request.path() == "/private") return std::unexpected(Response{.status = 401});
    return kLimit;
  }
  Response handle(Request request) override {
    ++handled;
    if (thread_local bool is_counted = false; !std::exchange(is_counted, true)) ++threads;
    return {.headers = {{"x-seen", request.method + " " + request.query("a").value_or("")}},
            .body = std::move(request.body)};
  }

 protected:
  Result<Response> send(std::string method, std::string_view target, std::string_view body = {}) {
    return client->send({.method = std::move(method), .url = origin + std::string(target), .body = body});
  }

  static constexpr std::size_t kLimit = 300'000;
  std::atomic<int> handled = 0;
  std::atomic<int> threads = 0;
  std::unique_ptr<Server> server = must(Server::listen({.workers = 2}, *this));
  std::string origin = "http://127.0.0.1:" + std::to_string(server->port());
  std::shared_ptr<Client> client = make_client({});
};

TEST_F(Http, AnyMethodAndAnyBytesPassBothWaysFromManyThreads) {
  std::vector<std::jthread> callers;
  while (callers.size() < 4) {
    callers.emplace_back([&] {
      const std::string body(kLimit, '\0');
      EXPECT_TRUE(must(send("POST", "/", body)).body == body);
      EXPECT_EQ(header(must(send("LOCK", "/?b=1&a=x%20y")).headers, "x-seen"), "LOCK x y");
    });
  }
}

TEST_F(Http, RequestsThatComeOneAtATimeShareOneThread) {
  while (handled < 20) must(send("GET", "/"));
  EXPECT_EQ(threads, 1);
}

TEST_F(Http, AStrangerOrAnOversizedBodyIsRefusedUnhandled) {
  EXPECT_EQ(must(send("POST", "/private", std::string(kLimit, 'x'))).status, 401);
  EXPECT_EQ(must(send("POST", "/", std::string(kLimit + 1, 'x'))).status, 413);
  EXPECT_EQ(handled, 0);
}

TEST_F(Http, ARequestThatWasNeverSentIsKnownToHaveDoneNothing) {
  EXPECT_THAT(client->send({.url = origin, .headers = {{"a", "b\r\nc: d"}}}), FailsWith(Code::kInvalid));
  server.reset();
  EXPECT_THAT(send("PUT", "/"), FailsWith(Code::kUnavailable));
}

class HttpLimits : public Http {
 protected:
  static constexpr Duration kShort = std::chrono::milliseconds(50);
  static constexpr Duration kNever = std::chrono::hours(1);

  void limit(const Limits& limits) { server = must(Server::listen({.limits = limits}, *this)); }

  Fd connect_and_send(std::string_view bytes) {
    Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(server->port()), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return socket;
  }

  // All that the server sends before it hangs up, which it must.
  static std::string until_closed(const Fd& socket) {
    std::string text;
    std::array<char, 4096> buffer{};
    for (pollfd readable{.fd = socket.get(), .events = POLLIN}; ::poll(&readable, 1, 20'000) > 0;) {
      const ssize_t count = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
      if (count <= 0) return text;
      text.append(buffer.data(), static_cast<std::size_t>(count));
    }
    ADD_FAILURE() << "the connection is still open";
    return text;
  }
};

TEST_F(HttpLimits, AnIdleConnectionIsClosed) {
  limit({.headers = kNever, .idle = kShort, .stall = kNever});
  EXPECT_THAT(until_closed(connect_and_send("GET / HTTP/1.1\r\n\r\n")), testing::StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpLimits, HeadersOrABodyThatStallAreDroppedUnhandled) {
  limit({.headers = kShort, .idle = kNever, .stall = kNever});
  until_closed(connect_and_send(""));
  until_closed(connect_and_send("GET / HTTP/1.1\r\n"));
  limit({.headers = kNever, .idle = kNever, .stall = kShort});
  until_closed(connect_and_send("PUT / HTTP/1.1\r\ncontent-length: 9\r\n\r\nhalf"));
  EXPECT_EQ(handled, 0);
}

TEST_F(HttpLimits, AConnectionTooManyIsClosedAndTheOthersAreServed) {
  limit({.connections = 1, .headers = kNever});
  const Fd first = connect_and_send("GET / HTTP/1.1\r\n");
  EXPECT_EQ(until_closed(connect_and_send("GET / HTTP/1.1\r\n\r\n")), "");
  must(write_all(first.get(), "connection: close\r\n\r\n", "the socket"));
  EXPECT_THAT(until_closed(first), testing::StartsWith("HTTP/1.1 200"));
}

TEST(Retry, RepeatsAnythingButAConditionalWriteThatMayHaveHappened) {
  FakeClock clock;
  const auto attempts = [&](bool is_conditional_write, Code code, Code expected) {
    int count = 0;
    const auto attempt = [&]() -> Result<Response> {
      ++count;
      return fail(code, "injected");
    };
    EXPECT_THAT((Transport{.clock = &clock}.retry(is_conditional_write, attempt)), FailsWith(expected));
    return count;
  };
  EXPECT_EQ(attempts(true, Code::kOutcomeUnknown, Code::kOutcomeUnknown), 1);
  EXPECT_EQ(attempts(true, Code::kUnavailable, Code::kUnavailable), 7);
  EXPECT_EQ(attempts(false, Code::kOutcomeUnknown, Code::kUnavailable), 7);
  EXPECT_EQ(attempts(false, Code::kFailed, Code::kFailed), 1);
}

TEST(Address, HasOneSpellingHoweverItWasTyped) {
  EXPECT_EQ(must(Address::parse("S3://bucket//a/b/?Region=r&endpoint=http%3A//h:1&")).to_string(),
            "s3://bucket/a/b?endpoint=http://h:1&region=r");
  EXPECT_EQ(must(Address::parse("awskms:///arn:aws:kms:r:1:key/k")).place(), "arn:aws:kms:r:1:key/k");
}

TEST(Address, RefusesWhatIsAmbiguousWithoutRepeatingAPassword) {
  for (const char* text : {"bucket/a", "s3://b/../a", "s3://b?a=1&a=2", "s3://b?a", "etcd://user:hunter2@host/a"}) {
    EXPECT_THAT(Address::parse(text), testing::AllOf(FailsWith(Code::kInvalid), testing::Not(FailsSaying("hunter2"))))
        << text;
  }
}

}  // namespace
}  // namespace tfkeep::net
