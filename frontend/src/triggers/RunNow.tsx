import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, ApiError, data } from "../api/client";
import { refresh, useNodeTypes } from "../api/queries";
import type { Workflow } from "../api/types";
import { saveNow } from "../editor/autosave";
import { problemWithPlace } from "../editor/names";
import { useEditor, useWorkflow } from "../editor/store";
import { navigate } from "../route";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";

/** `body` is what a webhook is sent. */
export function RunNow({ node, body = "" }: { node: string; body?: string }) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const { id } = workflow;
  const hasDraft = useEditor((state) => state.draft?.differs);
  // An edit may have mended what the error is about, so it takes the error away.
  const [failedOn, setFailedOn] = useState<Workflow>();
  const start = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async () => {
      await saveNow();
      // As `curl -d` sends it, so that JSON, a form and text all work.
      const headers = { "content-type": "application/x-www-form-urlencoded" };
      const request = { params: { path: { id, node } }, headers, body: body as never, bodySerializer: () => body };
      const run = await data(api.POST("/api/v1/workflows/{id}/triggers/{node}/runs", request));
      await refresh("runs");
      navigate({ workflow: id, view: "runs", run: run.run_id });
    },
    onError: () => setFailedOn(useEditor.getState().workflow),
  });
  function causeOf(error: Error): string {
    const problems = error instanceof ApiError ? error.problems : [];
    return problems.map((problem) => problemWithPlace(problem, workflow, types)).join("\n") || error.message;
  }
  return (
    <>
      <Button icon="play" busy={start.isPending} onClick={() => start.mutate()}>
        {hasDraft ? "Run the live version" : "Run now"}
      </Button>
      {start.error && failedOn === workflow && <Note tone="bad">{causeOf(start.error)}</Note>}
    </>
  );
}
