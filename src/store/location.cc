#include "store/location.h"

#include <format>

#include "base/text.h"
#include "net/address.h"
#include "store/local/local.h"
#include "store/remote.h"

namespace tfkeep::store {
namespace {

using net::Address;

constexpr std::string_view kFile = "file://";
constexpr std::string_view kForms =
    "Write file://PATH, s3://BUCKET/PREFIX, etcd://HOST:PORT,HOST:PORT/PREFIX or consul://HOST:PORT/PREFIX.";

std::string prefix_of(const Address& address) { return address.path.empty() ? "" : address.path + "/"; }
std::string_view kind_of(const Address& address) {
  const std::string_view scheme = address.scheme;
  return scheme == "etcd+http" || scheme == "consul+http" ? scheme.substr(0, scheme.find('+')) : scheme;
}

// Each of the address's hosts as a URL.
Result<std::vector<std::string>> endpoints_of(const Address& address) {
  const bool has_tls = !address.scheme.ends_with("+http");
  const int consul_port = has_tls ? 8501 : 8500;
  std::vector<std::string> endpoints;
  for (const std::string_view entry : split(address.authority, ',')) {
    const std::string_view host = trim(entry);
    if (!net::is_made_of(host, "-_.:[]"))
      return fail(Code::kInvalid, "a host is missing or malformed", std::string(kForms));
    const bool has_port = host.contains(':') && !host.ends_with(']');
    endpoints.push_back(
        std::format("{}://{}{}", has_tls ? "https" : "http", host,
                    has_port ? "" : std::format(":{}", kind_of(address) == "etcd" ? 2379 : consul_port)));
  }
  if (kind_of(address) == "consul" && endpoints.size() > 1) {
    return fail(Code::kInvalid, "consul:// takes one host", "Name your local agent, or a load balancer.");
  }
  return endpoints;
}

Result<aws::BucketOptions> bucket_of(const Address& address) {
  TRY(address.allow_only({"dynamodb_table", "region", "profile", "endpoint", "path_style", "kms_key_id"}));
  if (!net::is_made_of(address.authority, "-_."))
    return fail(Code::kInvalid, "it names no valid bucket", std::string(kForms));
  const std::optional<std::string> path_style = address.option("path_style").transform(to_lower);
  if (path_style && path_style != "true" && path_style != "false")
    return fail(Code::kInvalid, "path_style is true or false");
  return aws::BucketOptions{.name = address.authority,
                            .prefix = prefix_of(address),
                            .endpoint = address.option("endpoint"),
                            .path_style = path_style.transform([](const std::string& text) { return text == "true"; }),
                            .kms_key_id = address.option("kms_key_id")};
}

Result<> check(const Address& address) {
  if (kind_of(address) == "s3") return bucket_of(address).transform([](const aws::BucketOptions&) {});
  if (kind_of(address) != "etcd" && kind_of(address) != "consul") {
    return fail(Code::kInvalid, "not a kind of store that tfkeep knows", std::string(kForms));
  }
  TRY(endpoints_of(address));
  return address.allow_only({});
}

Result<Store> open_s3(const Address& address, const Environment& environment, const net::Transport& transport) {
  const auto session = TRY(aws::Session::create(
      environment, transport, {.region = address.option("region"), .profile = address.option("profile")}));
  const aws::Bucket bucket = TRY(aws::Bucket::open(session, TRY(bucket_of(address))));
  const std::optional<std::string> table = address.option("dynamodb_table");
  return Store{.records = table ? dynamodb_records(session, *table, address.place() + "/", bucket) : s3_records(bucket),
               .blobs = s3_blobs(bucket),
               .has_blobs_apart = table.has_value()};
}

Result<Store> open_one(std::string_view url, const Environment& environment, const net::Transport& transport) {
  if (url.starts_with(kFile)) return local_store(url.substr(kFile.size()));
  const Address address = TRY(Address::parse(url));
  Store store;
  if (kind_of(address) == "s3") {
    store = TRY(open_s3(address, environment, transport));
  } else {
    std::vector<std::string> endpoints = TRY(endpoints_of(address));
    store.records = kind_of(address) == "etcd"
                        ? etcd_records(std::move(endpoints), prefix_of(address), environment, transport)
                        : TRY(consul_records(endpoints.front(), prefix_of(address), environment, transport));
    store.blobs = chunked_blobs(store.records);
  }
  store.location = url;
  store.is_remote = true;
  return store;
}

}  // namespace

Result<std::string> canonical_location(std::string_view url, const Path& base) {
  if (to_lower(url).starts_with(kFile) && url.size() > kFile.size()) {
    return std::string(kFile) + resolve(base, url.substr(kFile.size())).string();
  }
  const Result<Address> address = Address::parse(url);
  if (!address)
    return fail(Code::kInvalid, address.error().message,
                address.error().hint.empty() ? std::string(kForms) : address.error().hint);
  TRY(check(*address));
  return address->to_string();
}

Result<Store> open_store(std::string_view url, const std::optional<std::string>& blobs_url,
                         const Environment& environment, const net::Transport& transport) {
  Store store = TRY(open_one(url, environment, transport));
  if (blobs_url) store.blobs = TRY(open_one(*blobs_url, environment, transport)).blobs;
  store.has_blobs_apart |= blobs_url.has_value();
  return store;
}

}  // namespace tfkeep::store
