#include "server/server.h"

#include <sys/resource.h>

#include <thread>

#include "base/text.h"
#include "os/platform.h"
#include "server/embedded_agent.h"
#include "server/features.h"
#include "server/jobs/dispatcher.h"
#include "server/runs/upkeep.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kWorkers = 32;  // They mostly wait for the store.
constexpr mode_t kPublic = 0644;

void prepare_process() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  os::keep_heap_small();
}

// On a full disk the server must still start, because pruning goes through it.
Result<> publish_file(const Path& file, std::string_view text, const json::Log& log) {
  if (read_file(file).value_or("") == text) return {};
  Result<> written = write_file(file, text, {.mode = kPublic});
  if (!failed_with(written, Code::kNoSpace)) return written;
  log.check("writing " + file.string(), written);
  return {};
}

Result<std::unique_ptr<Root>> open_root(const Path& data, const state::Context& context,
                                        const Root::KeySpecs& key_specs, const json::Log& log) {
  const std::optional<std::string> fingerprint =
      TRY(read_file_if_present(data / kFingerprintFile)).transform([](const std::string& text) {
        return std::string(trim(text));
      });
  std::unique_ptr<Root> root = TRY(Root::open(context, fingerprint, key_specs));
  if (!fingerprint) TRY(write_file(data / kFingerprintFile, root->keyring().fingerprint() + '\n', {.mode = kPublic}));
  TRY(publish_file(data / kAuthorityFile, root->authority().certificate, log));
  return root;
}

// Whoever can start a server has the key and the store, and so may as well have a token.
Result<> provide_first_access(Services& services, const Path& data) {
  if (TRY(services.organizations.list()).empty()) {
    const Result<Organization> created = services.organizations.create(the_server_itself(), "default");
    if (!failed_with(created, Code::kConflict)) TRY(created);
  }
  const Path file = data / kAdminTokenFile;
  if (path_exists(file)) return {};
  const Token admin{.identity = {.name = "operator:admin", .kind = Operator()},
                    .description = std::string(kAdminTokenFile)};
  const Tokens::Issued issued = TRY(services.tokens.issue(the_server_itself(), admin, std::chrono::days(365)));
  TRY(write_file(file, std::format("{}\n", issued.text.expose())));
  services.log.info("wrote an operator's token", {{"file", file.string()}, {"expires", issued.token.expires}});
  return {};
}

bool is_every_address(std::string_view address) { return address == "0.0.0.0" || address == "::"; }

std::vector<std::string> names_of(const Options& options) {
  std::set<std::string> names = {"localhost", "127.0.0.1", "::1", host_name()};
  names.insert_range(options.hosts);
  if (!is_every_address(options.address)) names.insert(options.address);
  if (!options.router.url.empty()) names.insert(net::host_and_port(options.router.url).host);
  return {names.begin(), names.end()};
}

// Where a program on this machine finds the server.
std::string local_url(const Options& options, std::uint16_t port) {
  if (options.certificate && !options.router.url.empty()) return options.router.url;
  const std::string host = is_every_address(options.address) ? "127.0.0.1" : options.address;
  return std::format("{}://{}:{}", options.router.has_tls ? "https" : "http", net::url_host(host), port);
}

Result<> renew_certificate(CertificateSource& source, net::Server& server, const Services& services) {
  const std::optional<net::Certificate> next = TRY(source.next(services.clock));
  if (!next) return {};
  TRY(server.replace_certificate(*next));
  services.log.info("replaced the certificate");
  return {};
}

// Each chore has a thread of its own, because any of them may be slow.
void repeat(const std::stop_token& stop, const Chore& chore, Services& services) {
  for (Duration pause = 1s; sleep_unless_stopped(stop, pause);) {
    const bool may_work = !chore.needs_settled_clock || services.clock_watch.is_settled();
    if (may_work) services.log.check(chore.doing, chore.work(stop));
    pause = may_work ? chore.interval : 1min;
  }
}

}  // namespace

Result<> run(const Options& options, const state::Context& context, const Root::KeySpecs& key_specs,
             const net::Transport& transport, const json::Log& log, StopSignals& stop) {
  prepare_process();
  Clock& clock = *context.clock;
  const std::unique_ptr<Root> root = TRY(open_root(options.data, context, key_specs, log));
  Storage storage(*root);
  Services services(storage, transport, log, options.services);
  TRY(provide_first_access(services, options.data));
  TRY(end_restored_runs(storage, services.catalog, services.run_store, services.audit, options.is_restored));
  Mount mount(services, storage, transport);
  mount_features(mount);

  CertificateSource certificates(options.certificate, root->authority(), names_of(options));
  const std::optional<net::Certificate> first = options.router.has_tls ? TRY(certificates.next(clock)) : std::nullopt;
  Router router(services, options.router, mount.routes);
  std::unique_ptr<net::Server> server =
      TRY(net::Server::listen({.address = options.address,
                               .port = options.port,
                               .workers = kWorkers,
                               .limits = {.bytes_in_flight = options.services.bytes_in_flight},
                               .certificate = first ? &*first : nullptr},
                              router));
  const std::string url = local_url(options, server->port());
  services.audit.record(the_server_itself(), {"server.start", "", "", {{"host", user_at_host()}, {"url", url}}});
  TRY(publish_file(options.data / kAddressFile, url + '\n', log));
  log.info("listening", {{"url", url}, {"store", context.store.location}});

  Dispatcher dispatcher(services.catalog, services.run_store, services.run_files, services.signals,
                        services.idle_agents, services.feed, clock, log);
  std::vector<std::jthread> background;
  background.emplace_back(std::bind_front(&Dispatcher::run, &dispatcher));
  background.emplace_back([&](const std::stop_token& ended) { services.signals.listen(ended, log); });
  for (const Chore& chore : mount.chores) background.emplace_back(repeat, std::cref(chore), std::ref(services));
  std::unique_ptr<EmbeddedAgent> agent;
  if (options.agent_environment) {
    const Path ca_file = first && !options.certificate ? options.data / kAuthorityFile : Path();
    agent = TRY(EmbeddedAgent::start(services.pools, services.tokens, services.log, *options.agent_environment, url,
                                     ca_file, options.data / "agent"));
  }

  while (!stop.wait(1s)) {
    if (first) log.check("replacing the certificate", renew_certificate(certificates, *server, services));
    log.check("storing the audit log", services.audit.flush());
    os::release_free_memory();  // Or the heap would stay as large as its largest request.
  }

  log.info("stopping");
  agent.reset();
  router.begin_to_stop();
  clock.sleep(options.stop_delay);
  services.idle_agents.close();
  for (std::jthread& thread : background) thread.request_stop();
  background.clear();
  if (!server->drain(60s)) log.write(json::Log::Level::kWarn, "cutting off requests that have not finished");
  server.reset();
  services.feed.deliver_recent();
  services.audit.record(the_server_itself(), {"server.stop"});
  return {};
}

}  // namespace tfkeep::server
