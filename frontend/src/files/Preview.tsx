import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { FileText } from "../api/types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Markdown } from "../ui/Markdown";
import { Note } from "../ui/Note";
import { download, isImage, nameOf, type RemoteFile } from "./files";
import { Picture } from "./Picture";

const LINES_BEFORE = 40;
const PLAIN_TEXT = "text-sm wrap-anywhere whitespace-pre-wrap";
const MARKED = "rounded bg-amber/25 text-ink";

interface Props {
  file: RemoteFile;
  description?: string;
  /** A passage to show: its first line, from 1, and its text when it was cited. */
  passage?: { line: number; text: string };
  /** More buttons, for a file whose whole text is shown. */
  actions?: (text: FileText) => ReactNode;
  onClose: () => void;
}

export function Preview({ file, description, passage, actions, onClose }: Props) {
  const name = nameOf(file.path);
  const line = passage?.line ?? 0;
  const first = Math.max(line - LINES_BEFORE, 1);
  const save = useMutation({ mutationFn: () => download(file) });
  const text = useInfiniteQuery({
    queryKey: [...file.key, "text", first],
    queryFn: ({ pageParam }) => file.text(pageParam),
    initialPageParam: first,
    getNextPageParam: ({ lines, total_lines }, _pages, from) =>
      from + lines.length <= total_lines ? from + lines.length : undefined,
    enabled: !isImage(name),
    gcTime: 0,
  });
  const pages = text.data?.pages;
  const lines = pages?.flatMap((page) => page.lines);
  const whole = lines?.join("") ?? "";
  const before = lines?.slice(0, line - first).join("") ?? "";
  // Without its text, only the passage's first line is known.
  const cited = passage?.text || (line ? lines?.[line - first]?.trim() : "") || "";
  // The document may have changed since, and a table's head may be far above the cited rows.
  const fromItsLine = whole.indexOf(cited, before.length);
  const start = fromItsLine < 0 ? whole.indexOf(cited) : fromItsLine;
  return (
    <Dialog wide title={name} description={description} onClose={onClose}>
      <div className="flex gap-2 border-b pb-4">
        <Button icon="download" busy={save.isPending} onClick={() => save.mutate()}>
          Download
        </Button>
        {pages?.[0] && !text.hasNextPage && actions?.(pages[0])}
      </div>
      {isImage(name) && <Picture file={file} alt={name} className="mx-auto" />}
      {cited && start < 0 && !text.isPending && (
        <>
          <h3 className="heading">The cited text</h3>
          <p className={PLAIN_TEXT}>
            <mark className={MARKED}>{cited}</mark>
          </p>
          <h3 className="heading">The document now</h3>
        </>
      )}
      {text.error && <Note tone="plain">{text.error.message}</Note>}
      {lines?.length === 0 && <p className="text-sm text-muted">This file is empty.</p>}
      {!!lines?.length &&
        (line ? (
          <Passage text={whole} start={start} length={cited.length} />
        ) : /\.(md|docx)$/i.test(name) ? (
          <Markdown text={whole} />
        ) : (
          <pre className="code">{whole}</pre>
        ))}
      {text.hasNextPage && (
        <Button look="quiet" busy={text.isFetchingNextPage} onClick={() => void text.fetchNextPage()}>
          Show more
        </Button>
      )}
    </Dialog>
  );
}

const scrollTo = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

function Passage({ text, start, length }: { text: string; start: number; length: number }) {
  if (start < 0) return <div className={PLAIN_TEXT}>{text}</div>;
  return (
    <div className={PLAIN_TEXT}>
      {text.slice(0, start)}
      <mark ref={scrollTo} className={MARKED}>
        {text.slice(start, start + length)}
      </mark>
      {text.slice(start + length)}
    </div>
  );
}
