#include "store/azblob/azblob.h"

#include "cloud/azure/container.h"
#include "store/object_store.h"

namespace tfkeep::store {

Result<> check_azblob(const net::Address& address) {
  const std::string endpoint = address.option("endpoint").value_or("");
  if (address.options.contains("sig") || endpoint.contains('?') || endpoint.contains('@'))
    return fail(Code::kInvalid, "it holds a signature or a password", "Put a signature in ARM_SAS_TOKEN.");
  TRY(address.allow_only({"account", "endpoint"}));
  if (net::is_made_of(address.authority, "-") && net::is_made_of(address.option("account").value_or(""), "")) return {};
  return fail(Code::kInvalid, "it must name a container and a storage account",
              "Write azblob://CONTAINER/PREFIX?account=NAME.");
}

Result<Store> open_azblob(const net::Address& address, const Environment& environment,
                          const net::Transport& transport) {
  const azure::ContainerOptions options{address.option("account").value_or(""), address.authority, prefix_of(address),
                                        address.option("endpoint")};
  return object_store(TRY(azure::Container::open(options, environment, transport)));
}

}  // namespace tfkeep::store
