#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "index/facts.h"

// The data sources that read another state's outputs.
namespace tfkeep::index {

inline constexpr std::string_view kRemoteState = "terraform_remote_state";
bool reads_outputs(std::string_view type);

// The state that `reference` names from the state `reader`: "../network", "network" or "network@prod". A state is
// named after its folder, unless someone has chosen otherwise.
std::string name_from(std::string_view reader, std::string_view reference);
// The names that the state which `data` reads may have.
std::vector<std::string> names_read_by(const Facts& facts, const Facts::Object& data, std::string_view reader);

// The values of a state's outputs, as anyone who may read it is shown them.
using ShownOutputs = std::map<Digest, std::string>;
ShownOutputs shown_outputs_of(const Facts& facts);

// An output arrives without its label, so its reader masks it and each copy of it, though it may be only an id. The
// first leaves in `outputs` those that the reader has no reason of its own to mask. The second shows them.
void keep_mere_copies(const Facts& facts, ShownOutputs& outputs);
Facts with_copies_shown(const Facts& facts, const ShownOutputs& outputs);

}  // namespace tfkeep::index
