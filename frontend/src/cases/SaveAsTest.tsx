import { useMutation } from "@tanstack/react-query";
import { refresh } from "../api/queries";
import { isActive, type Run } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { CaseDialog } from "./CaseDialog";
import { makeCase } from "./useCases";

const LABEL = "Save as test";

/** Makes a case of the conversation up to this run, and opens it. For the owner alone. */
export function SaveAsTest({ run, isCompact }: { run: Run; isCompact?: boolean }) {
  const making = useMutation({
    mutationFn: () => makeCase(run.run_id),
    onSuccess: () => void refresh("cases", run.workflow_id),
  });
  const button = { icon: "plan", busy: making.isPending, onClick: () => making.mutate() } as const;
  if (isActive(run.status) && !making.data) return null;
  return (
    <>
      {isCompact ? <IconButton label={LABEL} {...button} /> : <Button {...button}>{LABEL}</Button>}
      {making.data && (
        <CaseDialog
          workflow={run.workflow_id}
          given={making.data}
          title="Saved as a test"
          description="It is in this workflow's Tests. Say what a good answer has to do."
          onClose={making.reset}
        />
      )}
    </>
  );
}
