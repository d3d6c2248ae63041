import { useMutation } from "@tanstack/react-query";
import { useState, type DragEvent } from "react";
import { placeIn } from "../api/places";
import type { KeptFile } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { chooseFiles } from "../ui/files";
import { counted, formatSize, sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { matches, Search } from "../ui/Search";
import { useKept } from "../ui/useKept";
import { fileOn, nameOf, type Shelf } from "./files";
import { Preview } from "./Preview";
import { TextEditor, type Edit } from "./TextEditor";
import { useShelf } from "./useShelf";

interface Props {
  shelf: Shelf;
  /** What to say when there is no file. */
  empty: string;
  /** By path: what is wrong with a file. */
  problems?: Record<string, string>;
  pageSize?: number;
  /** Whether it shows a root folder in which what is deleted can be restored. */
  keepsCopies?: boolean;
}

export function Browser({ shelf, empty, problems = {}, pageSize = 100, keepsCopies }: Props) {
  const [folder, setFolder] = useState("/");
  const [search, setSearch] = useState("");
  const [shownCount, setShownCount] = useState(pageSize);
  const [viewed, setViewed] = useState<KeptFile>();
  const { workflow, node, user = null, chat = null } = shelf;
  const [edit, setEdit] = useKept<Edit>(placeIn(workflow, user, "file", node, chat));
  const [doomed, setDoomed] = useState<KeptFile>();
  const [clashing, setClashing] = useState<File[]>();
  const { listing, upload, left, remove, save } = useShelf(shelf, folder);
  const all = listing.data ?? [];
  const found = all
    .filter((each) => matches(nameOf(each.path), search))
    .sort(
      (a, b) => Number(b.is_folder) - Number(a.is_folder) || Number(b.path in problems) - Number(a.path in problems),
    );
  const exists = (path: string) => all.some((each) => each.path.normalize() === path.normalize());
  const taken = (files: File[]) => files.map((file) => file.name).filter((name) => exists(folder + name));
  const undoing = keepsCopies
    ? "What is in the root folder can be restored for 30 days. Uploads and memory files cannot."
    : "This cannot be undone.";
  const add = (files: File[]) => (taken(files).length ? setClashing(files) : upload.mutate(files));

  function open(path: string) {
    setFolder(path);
    setSearch("");
  }

  function drop(event: DragEvent) {
    event.preventDefault();
    event.stopPropagation();
    if (event.dataTransfer.files.length) add([...event.dataTransfer.files]);
  }

  const startEditing = useMutation({
    mutationFn: async ({ path, revision }: Pick<Edit, "path" | "revision">) => {
      const bytes = await (await fileOn(shelf, path).load()).arrayBuffer();
      setViewed(undefined);
      setEdit({ path, revision, text: new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes) });
    },
  });

  return (
    <div className="space-y-2" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <div className="flex flex-wrap gap-2">
        <Button icon="upload" busy={upload.isPending} onClick={() => chooseFiles({ multiple: true }, add)}>
          {upload.isPending ? `${left} to go` : "Upload"}
        </Button>
        <Button icon="add" onClick={() => setEdit({ path: folder, text: "" })}>
          New file
        </Button>
        {all.length > 8 && (
          <Search label="Find a file" className="flex-1 basis-32" value={search} onChange={setSearch} />
        )}
      </div>
      {!!upload.data?.length && <Note tone="bad">{upload.data.join("\n")}</Note>}
      {listing.error && <Note tone="bad">{listing.error.message}</Note>}
      {folder !== "/" && (
        <div className="flex items-center gap-1 text-sm font-medium wrap-anywhere">
          <IconButton icon="back" label="Up one folder" onClick={() => open(folder.replace(/[^/]+\/$/, ""))} />
          {folder}
        </div>
      )}
      <ul aria-label="Files" className="divide-y rounded-lg border bg-panel empty:hidden">
        {found.slice(0, shownCount).map((each) => (
          <Row
            key={each.path}
            file={each}
            problem={problems[each.path]}
            onOpen={() => (each.is_folder ? open(`${each.path}/`) : setViewed(each))}
            onDelete={() => setDoomed(each)}
          />
        ))}
      </ul>
      {listing.data && !found.length && (
        <p className="rounded-lg border border-dashed p-4 text-center text-sm text-muted">
          {search ? "No file matches." : folder === "/" ? empty : "This folder is empty."}
        </p>
      )}
      {found.length > shownCount && (
        <Button look="quiet" className="w-full" onClick={() => setShownCount(shownCount + 100)}>
          Show more of {counted(found.length, "file")}
        </Button>
      )}
      {viewed && (
        <Preview
          file={fileOn(shelf, viewed.path)}
          description={formatSize(viewed.size)}
          onClose={() => setViewed(undefined)}
          actions={(text) =>
            viewed.can_change &&
            text.is_editable && (
              <Button icon="edit" onClick={() => startEditing.mutate({ path: viewed.path, revision: text.revision })}>
                Edit
              </Button>
            )
          }
        />
      )}
      {edit && <TextEditor edit={edit} onChange={setEdit} onClose={() => setEdit(undefined)} onSave={save} />}
      {doomed && (
        <Confirm
          title={`Delete “${nameOf(doomed.path)}”?`}
          description={`${doomed.is_folder ? "All that is in it goes too. " : ""}${undoing}`}
          action="Delete"
          onConfirm={() => remove.mutate(doomed.path)}
          onClose={() => setDoomed(undefined)}
        />
      )}
      {clashing && (
        <Confirm
          title={`Replace ${counted(taken(clashing).length, "file")}?`}
          description={`These are here already: ${taken(clashing).slice(0, 20).join(", ")}.`}
          action="Replace"
          onConfirm={() => upload.mutate(clashing)}
          onClose={() => setClashing(undefined)}
        />
      )}
    </div>
  );
}

function Row(props: { file: KeptFile; problem?: string; onOpen: () => void; onDelete: () => void }) {
  const { file, problem } = props;
  const name = nameOf(file.path);
  return (
    <li>
      <div className="flex items-center pr-0.5">
        <button
          className="flex h-9 min-w-0 flex-1 items-center gap-2 rounded-lg px-2.5 text-sm hover:text-accent"
          title={name}
          onClick={props.onOpen}
        >
          <Icon name={file.is_folder ? "folder" : "file"} className="text-accent" />
          <span className="truncate font-medium">{name}</span>
        </button>
        {!file.is_folder && <span className="shrink-0 pr-1 text-xs text-muted">{formatSize(file.size)}</span>}
        {file.can_change ? (
          <IconButton icon="trash" label={`Delete ${name}`} onClick={props.onDelete} />
        ) : (
          <span className="shrink-0 px-2 text-xs text-muted">read-only</span>
        )}
      </div>
      {problem && <p className="px-2.5 pb-2 text-xs text-warn">{sentence(problem)}.</p>}
    </li>
  );
}
