import { createContext, useContext, type ReactNode } from "react";
import type { Components } from "react-markdown";
import { linkedFile } from "../../src/files/links";
import { formatSize } from "../../src/ui/format";
import { isPicture, nameOf, Picture, save } from "./files";
import { say } from "./look";
import { Markdown } from "./Markdown";
import type { Act, Turn } from "./server";
import { OutsideLink } from "../../src/ui/OutsideLink";

interface Props {
  turn: Turn;
  act: Act;
}

const Answering = createContext<Props | undefined>(undefined);

const WITH_FILES: Components = {
  a: ({ href = "", children }) => <AnswerLink href={href}>{children}</AnswerLink>,
  img: ({ src = "", alt = "" }) => <AnswerImage src={src} alt={alt} />,
};

export function Answer({ turn, act }: Props) {
  return (
    <Answering value={{ turn, act }}>
      <Markdown text={turn.answer} components={WITH_FILES} />
      {turn.sources.length > 0 && (
        <ul className="sources" aria-label={say("sources")}>
          {turn.sources.map(({ number, label }) => (
            <li key={number}>
              <span>[{number}]</span> <OutsideLink href={label}>{label}</OutsideLink>
            </li>
          ))}
        </ul>
      )}
      {turn.files.length > 0 && (
        <div className="files">
          {turn.files.map(({ path, size }) => (
            <button key={path} onClick={() => act(() => save(turn.run_id, path))}>
              {say("download", { name: nameOf(path) })} <small>{formatSize(size)}</small>
            </button>
          ))}
        </div>
      )}
    </Answering>
  );
}

function AnswerLink({ href, children }: { href: string; children: ReactNode }) {
  const { turn, act } = useContext(Answering) as Props;
  const file = linkedFile(turn.files, href);
  return file ? (
    <button className="link" onClick={() => act(() => save(turn.run_id, file.path))}>
      {children}
    </button>
  ) : (
    <OutsideLink href={href}>{children}</OutsideLink>
  );
}

function AnswerImage({ src, alt }: { src: string; alt: string }) {
  const { turn } = useContext(Answering) as Props;
  const file = linkedFile(turn.files, src);
  return file && isPicture(file.path) ? (
    <Picture runId={turn.run_id} path={file.path} alt={alt || nameOf(file.path)} />
  ) : (
    <AnswerLink href={src}>{alt || (file ? nameOf(file.path) : src)}</AnswerLink>
  );
}
