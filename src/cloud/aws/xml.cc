#include "cloud/aws/xml.h"

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

namespace tfkeep::aws {
namespace {

using boost::property_tree::ptree;

void collect(const ptree& parent, const std::string& above, Xml::Texts& texts) {
  for (const auto& [name, element] : parent) {
    texts[name].push_back(element.data());
    if (!above.empty()) texts[above + name].push_back(element.data());
    collect(element, above + name + '/', texts);
  }
}

}  // namespace

Xml::Xml(const std::string& document) {
  std::istringstream in(document);
  ptree root;
  try {
    read_xml(in, root);
  } catch (const boost::property_tree::ptree_error&) {
    return;
  }
  collect(root, "", texts_);
}

std::vector<std::string> Xml::all(std::string_view name) const {
  return has(name) ? texts_.find(name)->second : std::vector<std::string>();
}

}  // namespace tfkeep::aws
