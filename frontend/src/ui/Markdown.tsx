import { memo } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";

interface TreeNode {
  type: string;
  children?: TreeNode[];
  position?: { start: { offset?: number }; end: { offset?: number } };
}

/** In 2*3*4 and __init__.py, the marks are the text. */
function remarkKeepMarks() {
  return (tree: TreeNode, file: { value: unknown }) => {
    const source = String(file.value);
    const visit = (node: TreeNode): TreeNode => {
      const start = node.position?.start.offset ?? 0;
      const value = source.slice(start, node.position?.end.offset);
      const isMark = node.type === "emphasis" || node.type === "strong";
      if (isMark && (/^__\w+__$/.test(value) || /\w/.test(source[start - 1] ?? "")))
        return { type: "text", value } as TreeNode;
      return node.children ? { ...node, children: node.children.map(visit) } : node;
    };
    return visit(tree);
  };
}

const PLUGINS = [remarkGfm, remarkKeepMarks, remarkBreaks];

export const Link = ({ href, children }: { href?: string; children: React.ReactNode }) =>
  href && /^(https?|mailto):/.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );

const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // Loading an image would tell its host what the model put into the address.
  img: ({ src, alt }) => <Link href={src}>[Image: {alt || src}]</Link>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  table: ({ children }) => (
    <div className="overflow-x-auto" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
