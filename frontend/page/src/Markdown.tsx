import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";

export const Link = ({ href, children }: { href?: string; children: ReactNode }) =>
  href && /^(https?|mailto):/.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );

const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // Loading an image would tell its host what the model put into the address, so that is a link too.
  img: ({ src, alt }) => <Link href={src}>{alt || src}</Link>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
};

export const Markdown = ({ text, components }: { text: string; components?: Components }) => (
  <div className="answer">
    <ReactMarkdown
      remarkPlugins={[[remarkGfm, { singleTilde: false }], remarkBreaks]}
      components={{ ...COMPONENTS, ...components }}
    >
      {text}
    </ReactMarkdown>
  </div>
);
