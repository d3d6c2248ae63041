import { useQuery } from "@tanstack/react-query";
import { memo, useRef, type ReactNode } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import remarkMath from "remark-math";
import { remarkKeepMarks, withFormulasMarked } from "./asWritten";
import { CopyButton } from "./CopyButton";
import { OutsideLink } from "./OutsideLink";

type Plugins = NonNullable<Options["rehypePlugins"]>;

const PLUGINS: Plugins = [
  [remarkGfm, { singleTilde: false }],
  [remarkMath, { singleDollarTextMath: false }],
  remarkCjkFriendly,
  remarkKeepMarks,
  remarkBreaks,
];

/** Each of these is a large download, so it waits for a text that needs it. */
const RENDERERS = {
  formulas: async (): Promise<Plugins> => [
    [(await import("rehype-katex")).default, { output: "mathml", strict: "ignore", errorColor: "var(--bad)" }],
  ],
  code: async (): Promise<Plugins> => [(await import("rehype-highlight")).default],
};

function useRenderer(name: keyof typeof RENDERERS, enabled: boolean): Plugins {
  const options = { enabled, staleTime: Infinity, structuralSharing: false };
  return useQuery({ queryKey: ["renderer", name], queryFn: RENDERERS[name], ...options }).data ?? [];
}

function CodeBlock({ children }: { children?: ReactNode }) {
  const block = useRef<HTMLPreElement>(null);
  return (
    <div className="relative">
      <pre ref={block}>{children}</pre>
      <CopyButton
        label="Copy the code"
        className="absolute top-0.5 right-0.5"
        text={() => block.current?.textContent ?? ""}
      />
    </div>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <OutsideLink href={href}>{children}</OutsideLink>,
  // Loading an image would tell its host what the model put into the address.
  img: ({ src, alt }) => <OutsideLink href={src}>[Image: {alt || src}]</OutsideLink>,
  pre: CodeBlock,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  table: ({ children }) => (
    <div className="overflow-x-auto" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

/** What an answer adds to plain Markdown. */
export interface Extension {
  components: Components;
  plugins: Plugins;
}

// Every link and image goes through a component that decides what its URL may do.
const asItIs = (url: string) => url;

export const Markdown = memo(function Markdown({ text, extension }: { text: string; extension?: Extension }) {
  const marked = withFormulasMarked(text);
  const renderers = [...useRenderer("formulas", marked.includes("$$")), ...useRenderer("code", /```\w/.test(text))];
  return (
    <div className="markdown" dir="auto">
      <ReactMarkdown
        remarkPlugins={[...PLUGINS, ...(extension?.plugins ?? [])]}
        rehypePlugins={renderers}
        components={{ ...COMPONENTS, ...extension?.components }}
        urlTransform={asItIs}
      >
        {marked}
      </ReactMarkdown>
    </div>
  );
});
