import { useMutation } from "@tanstack/react-query";
import { Fragment, useState } from "react";
import type { Run } from "../api/types";
import { download, fileOfRun, isImage, nameOf } from "../files/files";
import { Picture } from "../files/Picture";
import { Preview } from "../files/Preview";
import { IconButton } from "../ui/Button";
import { formatSize } from "../ui/format";
import { Icon } from "../ui/Icon";

export function Attachments({ run }: { run: Run }) {
  return run.attachments.map((file) => (
    <Fragment key={file.path}>
      {isImage(file.path) && (
        <Picture
          file={fileOfRun(run.run_id, file.path)}
          alt={file.path}
          className="max-h-56 max-w-full rounded-xl border bg-white"
        />
      )}
      <FileRow runId={run.run_id} {...file} />
    </Fragment>
  ));
}

export function OutputFiles({ run }: { run: Run }) {
  return Object.entries(run.nodes).flatMap(([node, { files }]) =>
    files.map((file) => <FileRow key={`${node}${file.path}`} runId={run.run_id} node={node} {...file} />),
  );
}

function FileRow({ runId, node, path, size }: { runId: string; node?: string; path: string; size: number }) {
  const file = fileOfRun(runId, path, node);
  const [isOpen, setIsOpen] = useState(false);
  const save = useMutation({ mutationFn: () => download(file) });
  return (
    <div className="flex max-w-full items-center rounded-lg border bg-panel pr-0.5">
      <button
        aria-label={`Preview ${path.replace(/^\//, "")}`}
        onClick={() => setIsOpen(true)}
        className="flex h-9 min-w-0 flex-1 items-center gap-2 rounded-lg px-2.5 text-sm hover:text-accent"
      >
        <Icon name="file" className="text-accent" />
        <span className="truncate font-medium">{path.replace(/^\//, "")}</span>
      </button>
      <span className="shrink-0 pr-1 text-xs text-muted">{formatSize(size)}</span>
      <IconButton
        icon="download"
        label={`Download ${nameOf(path)}`}
        busy={save.isPending}
        onClick={() => save.mutate()}
      />
      {isOpen && <Preview file={file} description={formatSize(size)} onClose={() => setIsOpen(false)} />}
    </div>
  );
}
