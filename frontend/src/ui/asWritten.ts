/** Keeps what people and models write from being taken for Markdown. */

interface TreeNode {
  type: string;
  value?: string;
  children?: TreeNode[];
  position?: { start: { offset?: number }; end: { offset?: number } };
}

const WINDOWS_PATH = /[A-Za-z]:\\|\\[\p{L}\p{N}]|[%~]\\\./u;
const unescaped = (text: string) => text.replace(/\\([!-/:-@[-`{-~])/g, "$1");

/** In 2*3*4 and __init__.py the marks are the text, and so are the backslashes in C:\Users\a\.config. */
export function remarkKeepMarks() {
  return (tree: TreeNode, file: { value: unknown }) => {
    const source = String(file.value);
    const visit = (node: TreeNode): TreeNode => {
      const start = node.position?.start.offset ?? 0;
      const written = source.slice(start, node.position?.end.offset);
      const isMark = node.type === "emphasis" || node.type === "strong";
      if (isMark && (/^__\w+__$/.test(written) || /\w/.test(source[start - 1] ?? "")))
        return { type: "text", value: written };
      if (node.type === "text" && node.position && written.includes("\\")) {
        const paths = written.split(/\s+/).filter((word) => WINDOWS_PATH.test(word));
        const restore = (value: string, path: string) => value.replace(unescaped(path), () => path);
        return { ...node, value: paths.reduce(restore, node.value ?? "") };
      }
      return node.children ? { ...node, children: node.children.map(visit) } : node;
    };
    return visit(tree);
  };
}

const CODE = /```[^]*?(?:```|(?![^]))|~~~[^]*?(?:~~~|(?![^]))|`[^`\n]*`/;
const INLINE = /(?<![\w:\\])\\\((.{1,500}?)\\\)/;
const BLOCK = /^([ \t]*)\\\[([^]{1,2000}?)\\\][ \t]*$/;
// A formula has a sign of mathematics, or else a letter and no word.
const IS_FORMULA = /(?=[^$]*[\\^_=]|(?![^$]*[a-zA-Z]{3})[ -#%-~]*[a-zA-Z][ -#%-~]*\$)/.source;
// Between two prices there is no formula: it has no space at its edges, and no digit after it.
const DOLLARS = new RegExp(String.raw`(?<![$\w\\])[$]${IS_FORMULA}([^$\s](?:[^$\n]{0,500}[^$\s])?)\$(?![$\w])`);
const AS_THE_PARSER_TAKES_IT = new RegExp(
  String.raw`^[ \t>]*\$\$[ \t]*$|(?<!\S)\$\$[-+*/\d\s.,()]{1,500}\$\$|\$\$(?![),$])${IS_FORMULA}[^$]{1,2000}\$\$`,
);
const PRICE_CLASS = /(?<!\\)(\${2,})/;
const FORMULA = new RegExp(
  [CODE, INLINE, BLOCK, DOLLARS, AS_THE_PARSER_TAKES_IT, PRICE_CLASS].map((part) => part.source).join("|"),
  "gm",
);

/** Rewrites each usual way to mark a formula as the one that the parser takes, $$…$$, and hides other $$ from it. */
export const withFormulasMarked = (text: string) =>
  text.replace(FORMULA, (found, inline?: string, indent?: string, block?: string, dollars?: string, price?: string) => {
    if (block) return `${indent}$$\n${indent}${block.trim()}\n${indent}$$`;
    if (price) return "\\$".repeat(price.length);
    return inline || dollars ? `$$${inline ?? dollars}$$` : found;
  });
