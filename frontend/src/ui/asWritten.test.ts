import { expect, it } from "vitest";
import { withFormulasMarked } from "./asWritten";

it.each([
  [String.raw`\(\pi r^2\)`, String.raw`$$\pi r^2$$`],
  ["$x$ and $a_1 = 2$", "$$x$$ and $$a_1 = 2$$"],
  [String.raw`\[ e = mc^2 \]`, "$$\ne = mc^2\n$$"],
])("marks the formula in %s", (text, marked) => expect(withFormulasMarked(text)).toBe(marked));

it.each(["$5 or $6", "$5-$6", "$HOME_DIR/$NAME", "`$x$`", "```\n\\(a\\)", String.raw`C:\(old\)\a`])(
  "finds none in %s",
  (text) => expect(withFormulasMarked(text)).toBe(text),
);
