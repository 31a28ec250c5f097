#include "store/location.h"

#include <format>

#include "base/text.h"
#include "net/address.h"
#include "store/azblob/azblob.h"
#include "store/consul/consul.h"
#include "store/etcd/etcd.h"
#include "store/gcs/gcs.h"
#include "store/local/local.h"
#include "store/postgres/postgres.h"
#include "store/s3/s3.h"

namespace tfkeep::store {
namespace {

using net::Address;

constexpr std::string_view kFile = "file://";

// A kind of store in somebody else's service. Its address holds no credential, so it can be shown as it is.
struct Scheme {
  std::string_view name;
  std::string_view form;  // For help. Empty for a variant of another.
  Result<std::string> (*canonical)(std::string_view url);
  Result<Store> (*open)(std::string_view url, const Environment&, const net::Transport&);
};

// For one whose addresses are of our own form.
template <auto kCheck, auto kOpen>
constexpr Scheme by_address(std::string_view name, std::string_view form = "") {
  return {name, form,
          [](std::string_view url) -> Result<std::string> {
            const Address address = TRY(Address::parse(url));
            TRY(kCheck(address));
            return address.to_string();
          },
          [](std::string_view url, const Environment& environment, const net::Transport& transport) -> Result<Store> {
            return kOpen(TRY(Address::parse(url)), environment, transport);
          }};
}

constexpr auto kSchemes = std::to_array<Scheme>({
    by_address<check_s3, open_s3>("s3", "s3://BUCKET/PREFIX"),
    by_address<check_azblob, open_azblob>("azblob", "azblob://CONTAINER/PREFIX?account=NAME"),
    by_address<check_gcs, open_gcs>("gs", "gs://BUCKET/PREFIX"),
    {"postgres", "postgres://USER@HOST/DATABASE", canonical_postgres, open_postgres},
    {"postgresql", "", canonical_postgres, open_postgres},
    by_address<check_etcd, open_etcd>("etcd", "etcd://HOST:PORT,HOST:PORT/PREFIX"),
    by_address<check_etcd, open_etcd>("etcd+http"),
    by_address<check_consul, open_consul>("consul", "consul://HOST:PORT/PREFIX"),
    by_address<check_consul, open_consul>("consul+http"),
});

std::string how_to_write_one() {
  std::vector<std::string> forms = {"file://PATH"};
  for (const Scheme& scheme : kSchemes) {
    if (!scheme.form.empty()) forms.emplace_back(scheme.form);
  }
  const std::string last = forms.back();
  forms.pop_back();
  return std::format("Write {} or {}.", join(forms, ", "), last);
}

Result<Scheme> scheme_of(std::string_view url) {
  if (!url.contains("://")) return fail(Code::kInvalid, "it does not start with KIND://");
  const auto* const found = std::ranges::find(kSchemes, to_lower(url.substr(0, url.find("://"))), &Scheme::name);
  if (found == kSchemes.end()) return fail(Code::kInvalid, "not a kind of store that tfkeep knows");
  return *found;
}

Result<std::string> canonical_address(std::string_view url) { return TRY(scheme_of(url)).canonical(url); }

Result<Store> open_one(std::string_view url, const Environment& environment, const net::Transport& transport) {
  if (url.starts_with(kFile)) return local_store(url.substr(kFile.size()));
  Store store = TRY(TRY(scheme_of(url)).open(url, environment, transport));
  store.location = url;
  store.is_remote = true;
  return store;
}

}  // namespace

Result<std::string> canonical_location(std::string_view url, const Path& base) {
  if (to_lower(url).starts_with(kFile) && url.size() > kFile.size()) {
    return std::string(kFile) + resolve(base, url.substr(kFile.size())).string();
  }
  Result<std::string> canonical = canonical_address(url);
  if (!canonical && canonical.error().hint.empty()) canonical.error().hint = how_to_write_one();
  return canonical;
}

Result<Store> open_store(std::string_view url, const std::optional<std::string>& blobs_url,
                         const Environment& environment, const net::Transport& transport) {
  Store store = TRY(open_one(url, environment, transport));
  if (blobs_url) store.blobs = TRY(open_one(*blobs_url, environment, transport)).blobs;
  store.has_blobs_apart |= blobs_url.has_value();
  return store;
}

}  // namespace tfkeep::store
