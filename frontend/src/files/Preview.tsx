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
const PASSAGE_CHARACTERS = 1000;
const NEXT_PART = /^(\[(Page \d+|Slide \d+|Sheet: .+)\]$|#{1,6} )/m;

interface Props {
  file: RemoteFile;
  description?: string;
  /** The first line of a passage to show, from 1. */
  line?: number;
  /** More buttons, for a file whose whole text is shown. */
  actions?: (text: FileText) => ReactNode;
  onClose: () => void;
}

export function Preview({ file, description, line = 0, actions, onClose }: Props) {
  const name = nameOf(file.path);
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
  return (
    <Dialog wide title={name} description={description} onClose={onClose}>
      <div className="flex gap-2">
        <Button icon="download" busy={save.isPending} onClick={() => save.mutate()}>
          Download
        </Button>
        {pages?.[0] && !text.hasNextPage && actions?.(pages[0])}
      </div>
      {isImage(name) && <Picture file={file} alt={name} className="mx-auto" />}
      {text.error && <Note tone="plain">{text.error.message}</Note>}
      {lines?.length === 0 && <p className="text-sm text-muted">This file is empty.</p>}
      {!!lines?.length &&
        (line ? (
          <Passage lines={lines} at={line - first} />
        ) : /\.(md|docx)$/i.test(name) ? (
          <Markdown text={lines.join("")} />
        ) : (
          <pre className="code">{lines.join("")}</pre>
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

function Passage({ lines, at }: { lines: string[]; at: number }) {
  let [end, passage] = [at + 1, lines[at] ?? ""];
  for (const next of lines.slice(end)) {
    const endsHere = NEXT_PART.test(next) && /^[^#\s]/m.test(passage);
    if (endsHere || passage.length + next.length > PASSAGE_CHARACTERS) break;
    [end, passage] = [end + 1, passage + next];
  }
  return (
    <div className="text-sm wrap-anywhere whitespace-pre-wrap">
      {lines.slice(0, at).join("")}
      <mark ref={scrollTo} className="rounded bg-amber/25 text-ink">
        {passage}
      </mark>
      {lines.slice(end).join("")}
    </div>
  );
}
