import { useMutation } from "@tanstack/react-query";
import type { ApiError } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { withLineEndsOf } from "../ui/format";
import { ActionForm, Labelled, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { nameOf } from "./files";

export interface Edit {
  /** A new file's ends with its folder. */
  path: string;
  text: string;
  revision?: string;
  /** What has been typed so far. */
  typed?: { name: string; text: string };
}

interface Props {
  edit: Edit;
  onChange: (edit: Edit) => void;
  /** With `overAny`, it replaces whatever is there by now. */
  onSave: (edit: Edit, overAny: boolean) => Promise<unknown>;
  onClose: () => void;
}

export function TextEditor({ edit, onChange, onSave, onClose }: Props) {
  const { name, text } = edit.typed ?? { name: "", text: edit.text };
  const save = useMutation({
    mutationFn: (overAny: boolean) =>
      onSave({ ...edit, path: edit.path + name.trim(), text: withLineEndsOf(edit.text, text) }, overAny),
    onSuccess: onClose,
    meta: { showsOwnError: true },
  });
  const isInTheWay = (save.error as ApiError | null)?.status === 409;

  function rename(typed: string) {
    onChange({ ...edit, typed: { name: typed, text } });
    save.reset();
  }

  return (
    <Dialog wide title={edit.revision ? `Edit ${nameOf(edit.path)}` : "New file"} onClose={onClose}>
      <ActionForm onSubmit={() => save.mutate(false)}>
        {!edit.revision && <TextInput label="Name" required placeholder="notes.md" value={name} onChange={rename} />}
        <Labelled label="Text">
          <textarea
            className="input block h-[45vh] font-mono text-xs"
            value={text}
            onChange={({ target }) => onChange({ ...edit, typed: { name, text: target.value } })}
          />
        </Labelled>
        {save.error && <Note tone="bad">{save.error.message}</Note>}
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          {isInTheWay && (
            <Button look="danger" onClick={() => save.mutate(true)}>
              Replace it with mine
            </Button>
          )}
          <Button type="submit" look="primary" busy={save.isPending}>
            Save
          </Button>
        </div>
      </ActionForm>
    </Dialog>
  );
}
