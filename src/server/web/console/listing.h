#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/web/console/forms.h"

// Pages that are only headings and tables, and so need no template of their own.
namespace tfkeep::server::console {

struct Cell {
  std::string text;
  std::string kind;  // Empty, or code, pre, time, or the tone of a badge: good, warning or bad.
  std::string path;  // Where it leads.
  std::string note;  // In small print.
};
TFKEEP_FIELDS(Cell, text, kind, path, note)

struct Row {
  std::vector<Cell> cells;  // The first names it.
  std::vector<Link> actions;
};
TFKEEP_FIELDS(Row, cells, actions)

// A table, or else some text that is shown as it is.
struct Section {
  std::string title;
  std::string lead;
  std::vector<Link> actions;
  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::string if_empty;
  std::string text;
  std::string warning;
  std::string command;  // It follows the warning, or else `if_empty`.
};
TFKEEP_FIELDS(Section, title, lead, actions, columns, if_empty, text, warning, command)

// The first section heads the page. `place` is the entry of the sidebar, or the workspace's tab, that it is under.
Result<Response> show_listing(const Call& call, std::string_view place, const std::vector<Section>& sections);

// For section.html, on a page that has a template of its own.
Message describe_section(const Call& call, const Section& section, const std::string& parameter);

// /admin/ORG/REST
std::string admin_path(const Call& call, std::string_view rest);

// Tags as a form has them: "prod, team=payments".
std::string tags_in_words(const std::map<std::string, std::string>& tags);
std::map<std::string, std::string> tags_from_words(std::string_view words);

// A row for a variable. With a `path`, it can be edited and removed below that.
Row row_of_variable(const Variable& variable, const secrets::Masker& masker, const std::string& path);

}  // namespace tfkeep::server::console
