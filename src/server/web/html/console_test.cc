#include <gmock/gmock.h>

#include "server/web/html/ansi.h"
#include "server/web/html/graph.h"
#include "server/web/html/templates.h"

namespace tfkeep::server::console {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

TEST(Templates, EscapeMarkupAndSpellOutWhatWouldReorderText) {
  const std::string text = std::string("<b a=\"'\">&\xe2\x80") + "\xae" + "\tx\n";
  const std::string html = render("spans", {{"log", {{"spans", {{{"classes", ""}, {"text", text}}}}}}});
  EXPECT_THAT(html, HasSubstr("&lt;b a=&quot;&apos;&quot;&gt;&amp;\\xe2\\x80\\xae\tx\n"));
  EXPECT_THAT(html, Not(HasSubstr("<b")));
}

TEST(Ansi, ColoursBecomeClassesAndOtherSequencesGo) {
  Style style = 0;
  EXPECT_THAT(spans_of("a\x1b[1;32m+\x1b[0m b\x1b[2K\r\n\x1b[38;5;1mc", style),
              ElementsAre(Span{"", "a"}, Span{"green bold", "+"}, Span{"", " b\nc"}));
}

TEST(Ansi, ABrokenSequenceTakesNoTextWithIt) {
  Style style = 0;
  EXPECT_THAT(spans_of("a\x1b[3é\x1b[\nb\x1b[\x1b[31mc", style), ElementsAre(Span{"", "aé\nb"}, Span{"red", "c"}));
}

TEST(Ansi, ALogReadsTheSameWhereverItIsCut) {
  const std::string_view log = "\x1b[31mé€😀\x1b[1mred\x1b[0m plain";
  for (std::size_t cut = 0; cut <= log.size(); ++cut) {
    Style style = 0;
    const std::size_t settled = settled_size(log.substr(0, cut));
    std::map<std::string, std::string> by_class;
    for (const std::string_view piece : {log.substr(0, settled), log.substr(settled)}) {
      for (const Span& span : spans_of(piece, style)) by_class[span.classes] += json::as_stored(span.text);
    }
    EXPECT_EQ(by_class, (decltype(by_class){{"red", "é€😀"}, {"red bold", "red"}, {"", " plain"}})) << cut;
  }
}

std::vector<std::string> arrows_of(const Picture& picture) {
  return {std::from_range,
          picture.arrows | std::views::transform([](const Picture::Arrow& one) { return one.from + '>' + one.to; })};
}

TEST(Graph, LeavesOutWhatIsImpliedAndDrawsFromLeftToRight) {
  const Picture picture = draw({{"a", {}}, {"b", {"a"}}, {"c", {"a", "b", "gone"}}}, "");
  EXPECT_THAT(arrows_of(picture), UnorderedElementsAre("a>b", "b>c"));
  const auto x_of = [&](const char* name) { return std::ranges::find(picture.boxes, name, &Picture::Box::name)->x; };
  EXPECT_LT(x_of("a"), x_of("b"));
  EXPECT_LT(x_of("b"), x_of("c"));
}

TEST(Templates, AllParse) { EXPECT_EQ(render("time", {{"time", nullptr}}), "never"); }

TEST(Graph, SurvivesACycle) {
  const Picture picture = draw({{"a", {"a", "c"}}, {"b", {"a"}}, {"c", {"b"}}}, "");
  EXPECT_EQ(picture.boxes.size(), 3);
  EXPECT_EQ(picture.arrows.size(), 2);
}

TEST(Graph, IsBoundedAndKeepsItsFocus) {
  Dependencies all = {{"hub", {}}};
  for (int i = 0; i < 500; ++i) all["leaf" + std::to_string(i)] = {"hub"};
  EXPECT_EQ(draw(all, "").boxes.size(), Picture::kMostBoxes);
  EXPECT_THAT(arrows_of(draw(all, "leaf499")), ElementsAre("hub>leaf499"));
}

}  // namespace
}  // namespace tfkeep::server::console
