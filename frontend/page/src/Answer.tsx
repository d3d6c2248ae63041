import { useEffect, useState } from "react";
import ReactMarkdown from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";
import { fileOf, type Turn } from "./server";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

function Picture({ turn: { id }, path }: { turn: Turn; path: string }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = fileOf(id, path).then(URL.createObjectURL);
    made.then(setUrl, () => undefined); // Its button says why.
    return () => void made.then(URL.revokeObjectURL, () => undefined);
  }, [id, path]);
  return url && <img src={url} alt={path.split("/").at(-1)} />;
}

// Loading an image would tell its host what the model put into the address, so that is a link too.
const Link = ({ href, children }: { href?: string; children: React.ReactNode }) =>
  href && /^(https?|mailto):/.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );

export const Markdown = ({ text }: { text: string }) => (
  <ReactMarkdown
    remarkPlugins={[[remarkGfm, { singleTilde: false }], remarkBreaks]}
    components={{
      a: ({ href, children }) => <Link href={href}>{children}</Link>,
      img: ({ src, alt }) => <Link href={src}>{alt || src}</Link>,
      input: ({ checked }) => (checked ? "☑" : "☐"),
      table: ({ children }) => <table tabIndex={0}>{children}</table>,
    }}
  >
    {text}
  </ReactMarkdown>
);

interface Props {
  turn: Turn;
  text: string;
  act: (action: () => Promise<unknown>) => void;
}

export function Answer({ turn, text, act }: Props) {
  async function save(path: string) {
    const href = URL.createObjectURL(await fileOf(turn.id, path));
    Object.assign(document.createElement("a"), { href, download: path.split("/").at(-1) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return (
    <div className="answer">
      <Markdown text={text} />
      {turn.files.map((path) => (
        <div key={path}>
          {PICTURE.test(path) && <Picture turn={turn} path={path} />}
          <button onClick={() => act(() => save(path))}>Download {path.split("/").at(-1)}</button>
        </div>
      ))}
    </div>
  );
}
