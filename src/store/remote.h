#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cloud/aws/bucket.h"
#include "net/client.h"
#include "os/environment.h"
#include "store/store.h"

// Storage in other people's services. Each `prefix` is empty or ends in "/".
namespace tfkeep::store {

std::shared_ptr<Blobs> s3_blobs(aws::Bucket bucket);

// Before its first write, it makes sure that the server honours conditions. Many that speak S3 do not.
std::shared_ptr<Records> s3_records(aws::Bucket bucket);

// A record's folder, after `prefix`, is its partition key `pk`; its name is its sort key `sk`. The prefix names
// `bucket`, so a misspelt bucket would look like an empty store: nothing is called absent until it is known to exist.
std::shared_ptr<Records> dynamodb_records(std::shared_ptr<aws::Session> session, std::string table, std::string prefix,
                                          aws::Bucket bucket);

std::shared_ptr<Records> etcd_records(std::vector<std::string> endpoints, std::string prefix,
                                      const Environment& environment, net::Transport transport);

Result<std::shared_ptr<Records>> consul_records(std::string endpoint, std::string prefix,
                                                const Environment& environment, net::Transport transport);

// Blobs of any size, in records that fit the value limits of etcd and Consul.
inline constexpr std::size_t kChunkSize = std::size_t{480} << 10;
std::shared_ptr<Blobs> chunked_blobs(std::shared_ptr<Records> records);

}  // namespace tfkeep::store
