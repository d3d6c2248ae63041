import { useMutation } from "@tanstack/react-query";
import { closed, copyWorkflow } from "../api/workflows";
import { navigate } from "../route";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { useSaving, type Autosave } from "./autosave";
import { edit, useEditor } from "./store";

export function SaveTrouble({ autosave }: { autosave: Autosave }) {
  const { state, cause } = useSaving();
  const saveCopy = useMutation({
    mutationFn: () => {
      const { workflow } = useEditor.getState();
      return copyWorkflow(workflow, `${workflow.name || workflow.id} (my copy)`);
    },
    onSuccess: (workflow) => {
      autosave.abandon();
      navigate({ workflow });
    },
  });
  const reload = useMutation({ mutationFn: () => autosave.reload() });
  const restore = useMutation({
    mutationFn: () => {
      // What is on screen may be a draft, which nobody else is to meet yet.
      edit(closed);
      return autosave.restore();
    },
  });
  if (state === "saved" || state === "saving") return null;
  const told = {
    conflict: "Your latest changes are not saved. The same settings were changed in another tab.",
    deleted: "This workflow was deleted in another tab. If you bring it back, it is neither active nor public.",
    failed: `Your latest changes are not saved. ${cause}`,
  };
  function leave() {
    autosave.abandon();
    navigate({});
  }
  return (
    <div
      role="alert"
      className="flex min-h-12 flex-wrap items-center justify-end gap-1.5 border-b bg-bad/10 py-1.5 pr-2.5 pl-4 text-sm"
    >
      <p className="flex min-w-0 flex-1 basis-64 items-center gap-2.5 font-medium wrap-anywhere text-bad">
        <Icon name="warning" />
        {told[state]}
      </p>
      {state === "deleted" && (
        <>
          <Button onClick={leave}>Leave it deleted</Button>
          <Button look="primary" busy={restore.isPending} onClick={() => restore.mutate()}>
            Bring it back
          </Button>
        </>
      )}
      {state === "conflict" && (
        <>
          <Button onClick={() => reload.mutate()}>Discard mine and load theirs</Button>
          <Button look="primary" busy={saveCopy.isPending || saveCopy.isSuccess} onClick={() => saveCopy.mutate()}>
            Save mine as a copy
          </Button>
        </>
      )}
    </div>
  );
}
