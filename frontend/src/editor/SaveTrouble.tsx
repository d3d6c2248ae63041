import { useMutation } from "@tanstack/react-query";
import { createWorkflow } from "../api/workflows";
import { navigate } from "../route";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { useSaving, type Autosave } from "./autosave";
import { useEditor } from "./store";

export function SaveTrouble({ autosave }: { autosave: Autosave }) {
  const { state, cause } = useSaving();
  const saveCopy = useMutation({
    mutationFn: () => {
      const { workflow } = useEditor.getState();
      return createWorkflow({ ...workflow, name: `${workflow.name || workflow.id} (my copy)`, active: false });
    },
    onSuccess: (workflow) => {
      autosave.abandon();
      navigate({ workflow });
    },
  });
  const reload = useMutation({ mutationFn: () => autosave.reload() });
  if (state !== "conflict" && state !== "failed") return null;
  return (
    <div role="alert" className="flex min-h-12 items-center gap-2 border-b bg-amber/12 px-4 text-sm">
      <Icon name="warning" className="text-warn" />
      <p className="mr-auto">
        Your latest changes are not saved. {state === "conflict" ? "This workflow was changed in another tab." : cause}
      </p>
      {state === "conflict" && (
        <>
          <Button onClick={() => reload.mutate()}>Discard mine and load theirs</Button>
          <Button look="primary" busy={saveCopy.isPending} onClick={() => saveCopy.mutate()}>
            Save mine as a copy
          </Button>
        </>
      )}
    </div>
  );
}
