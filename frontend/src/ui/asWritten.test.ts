import { expect, it } from "vitest";
import { withFormulasMarked } from "./asWritten";

it.each([
  [String.raw`\(\pi r^2\)`, String.raw`$$\pi r^2$$`],
  ["$2x + 3$", "$$2x + 3$$"],
  ["$x$ and $a_1 = 2$", "$$x$$ and $$a_1 = 2$$"],
  [String.raw`\[ e = mc^2 \]`, "$$\ne = mc^2\n$$"],
])("marks the formula in %s", (text, marked) => expect(withFormulasMarked(text)).toBe(marked));

it("keeps a restaurant's price class as text", () =>
  expect(withFormulasMarked("Luigi ($$) has pasta, and Sora ($$$) has sushi")).toBe(
    String.raw`Luigi (\$\$) has pasta, and Sora (\$\$\$) has sushi`,
  ));

it.each(["$$a + b$$", "$$\ne = mc^2\n$$", "$$ 1 + 2 $$", String.raw`so $$\frac{a}{b}$$.`])(
  "leaves %j as it is",
  (text) => expect(withFormulasMarked(text)).toBe(text),
);

it.each([
  "$5 or $6",
  "$5k-$6k",
  "$5 for adults, or 4$",
  "$5-$6",
  "$HOME_DIR/$NAME",
  "`$x$`",
  "```\n\\(a\\)",
  String.raw`C:\(old\)\a`,
])("finds none in %s", (text) => expect(withFormulasMarked(text)).toBe(text));
