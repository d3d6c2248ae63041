import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNodeTypes } from "../api/queries";
import type { Workflow } from "../api/types";
import { createWorkflow, hasDocuments, isListOfServers, readWorkflowFile } from "../api/workflows";
import { navigate } from "../route";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { chooseWorkflowFile } from "../ui/files";
import { Note } from "../ui/Note";
import { toast } from "../ui/Toasts";
import { confirmGrants } from "./Grants";
import { withPositions } from "./layout";
import { useWorkflow } from "./store";
import { usePaste } from "./usePaste";
import { useReplace } from "./useReplace";

export function ImportButton() {
  const workflow = useWorkflow();
  const types = useNodeTypes();
  const paste = usePaste();
  const [waiting, setWaiting] = useState<Workflow>();
  const close = () => setWaiting(undefined);
  const replace = useReplace(close);
  const create = useMutation({ mutationFn: createWorkflow, onSuccess: (id) => navigate({ workflow: id }) });
  const read = useMutation({
    mutationFn: readWorkflowFile,
    onSuccess: async (imported) => {
      if (!(await confirmGrants(imported))) return;
      const hasChoice = workflow.nodes.length > 0 || hasDocuments(imported);
      if (!isListOfServers(imported)) return hasChoice ? setWaiting(imported) : replace.mutate(imported);
      paste(withPositions(imported, types));
      navigate({ workflow: workflow.id });
      if (imported.description) toast(imported.description, "bad");
    },
  });
  return (
    <>
      <Button look="quiet" icon="import" title="Import" onClick={() => chooseWorkflowFile(read.mutate)}>
        <span className="max-xl:sr-only">Import</span>
      </Button>
      {waiting && (
        <Dialog
          title={`Import “${waiting.name || waiting.id}”`}
          description="If it replaces this workflow, what is here now stays under Versions, and can be restored."
          onClose={close}
        >
          {hasDocuments(waiting) && <Note tone="plain">Only a new workflow gets the documents in this file.</Note>}
          <div className="flex flex-wrap justify-end gap-2">
            <Button busy={replace.isPending} onClick={() => replace.mutate(waiting)}>
              Replace this workflow
            </Button>
            <Button look="primary" busy={create.isPending} onClick={() => create.mutate(waiting)}>
              Make a new workflow
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
