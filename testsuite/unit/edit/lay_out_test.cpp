#include "rewriters/emit/edit/lay_out.h"

#include "support/text.h"

#include <gtest/gtest.h>

namespace warpsmith::rewrite {
namespace {

std::string withoutSpaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

TEST(LayOut, KeepsEveryTokenOfADeeplyNestedStatement) {
  std::string index = "(i + offset)";
  for (int level = 0; level < 7; ++level) index = concat("(", index, " < 0 ? -f(", index, ") : a[", index, " / w])");
  const std::string code = concat("void f() {\nif (", index, ") puts(\"(((\");\nout[", index, "] = 1; // (\n}\n");
  const std::string formatted = layOut(code);
  EXPECT_EQ(withoutSpaces(formatted), withoutSpaces(code));
  EXPECT_NE(formatted.find("\n  out["), std::string::npos);
}

} // namespace
} // namespace warpsmith::rewrite
