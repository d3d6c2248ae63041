import { useMutation } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { Run } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { saveFile } from "../ui/files";
import { formatSize } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Markdown } from "../ui/Markdown";

const PREVIEW_BYTES = 200_000;
// SVG is left out: it can hold scripts, so it is shown as the text that it is.
const IMAGE = /\.(png|jpe?g|gif|webp)$/i;

export function Attachments({ run }: { run: Run }) {
  return run.attachments.map((file) => <FileRow key={file.path} runId={run.run_id} {...file} />);
}

export function OutputFiles({ run }: { run: Run }) {
  return Object.entries(run.nodes).flatMap(([node, { files }]) =>
    files.map((file) => <FileRow key={`${node}${file.path}`} runId={run.run_id} node={node} {...file} />),
  );
}

async function previewOf(path: string, blob: Blob): Promise<{ image?: string; text?: string }> {
  if (IMAGE.test(path)) return { image: URL.createObjectURL(new Blob([blob], { type: "image/png" })) };
  const bytes = new Uint8Array(await blob.slice(0, PREVIEW_BYTES).arrayBuffer());
  for (const encoding of bytes[0] === 0xff ? ["utf-16le"] : ["utf-8", "windows-1252"]) {
    try {
      const text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: true });
      return text.includes("\0") || text.startsWith("%PDF-") ? {} : { text };
    } catch {
      continue;
    }
  }
  return {};
}

function FileRow({ runId, node, path, size }: { runId: string; node?: string; path: string; size: number }) {
  const params = { path: { id: runId }, query: { node, path } };
  const load = async () => (await data(api.GET("/api/v1/runs/{id}/files", { params, parseAs: "blob" }))) ?? new Blob();
  const name = path.slice(path.lastIndexOf("/") + 1);
  const download = useMutation({ mutationFn: async () => saveFile(name, await load()) });
  const preview = useMutation({ mutationFn: async () => previewOf(path, await load()) });
  const { image, text } = preview.data ?? {};

  function close() {
    if (image) URL.revokeObjectURL(image);
    preview.reset();
  }

  return (
    <div className="flex max-w-full items-center rounded-lg border pr-0.5">
      <button
        aria-label={`Preview ${path.replace(/^\//, "")}`}
        onClick={() => preview.mutate()}
        className="flex h-9 min-w-0 flex-1 items-center gap-2 rounded-lg px-2.5 text-sm hover:text-accent"
      >
        <Icon name="file" className="text-accent" />
        <span className="truncate font-medium">{path.replace(/^\//, "")}</span>
      </button>
      <span className="shrink-0 pr-1 text-xs text-muted">{formatSize(size)}</span>
      <IconButton
        icon="download"
        label={`Download ${name}`}
        busy={download.isPending}
        onClick={() => download.mutate()}
      />
      {preview.data && (
        <Dialog
          wide
          title={name}
          description={text && size > PREVIEW_BYTES ? `The start of ${formatSize(size)}` : formatSize(size)}
          onClose={close}
        >
          <Button icon="download" onClick={() => download.mutate()}>
            Download
          </Button>
          {image && <img src={image} alt={name} className="mx-auto" />}
          {text !== undefined && (/\.md$/i.test(name) ? <Markdown text={text} /> : <pre className="code">{text}</pre>)}
          {!image && text === undefined && <p className="text-sm text-muted">This kind of file has no preview.</p>}
        </Dialog>
      )}
    </div>
  );
}
