import ReactMarkdown, { type Components } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import { OutsideLink } from "../../src/ui/OutsideLink";

const COMPONENTS: Components = {
  a: ({ href, children }) => <OutsideLink href={href}>{children}</OutsideLink>,
  // Loading an image would tell its host what the model put into the address, so that is a link too.
  img: ({ src, alt }) => <OutsideLink href={src}>{alt || src}</OutsideLink>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
};

export const Markdown = ({ text, components }: { text: string; components?: Components }) => (
  <div className="answer" dir="auto">
    <ReactMarkdown
      remarkPlugins={[[remarkGfm, { singleTilde: false }], remarkCjkFriendly, remarkBreaks]}
      components={{ ...COMPONENTS, ...components }}
    >
      {text}
    </ReactMarkdown>
  </div>
);
