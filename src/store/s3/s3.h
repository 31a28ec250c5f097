#pragma once

#include "cloud/aws/bucket.h"
#include "store/address.h"

namespace tfkeep::store {

// s3://BUCKET/PREFIX, with its records in DynamoDB if it names a table.
Result<> check_s3(const net::Address& address);
Result<Store> open_s3(const net::Address& address, const Environment& environment, const net::Transport& transport);

// A record's folder, after `prefix`, is its partition key `pk`; its name is its sort key `sk`. The prefix names
// `bucket`, so a misspelt bucket would look like an empty store: nothing is called absent until it is known to exist.
std::shared_ptr<Records> dynamodb_records(std::shared_ptr<aws::Session> session, std::string table, std::string prefix,
                                          aws::Bucket bucket);

}  // namespace tfkeep::store
