import { useMutation } from "@tanstack/react-query";
import { useReactFlow } from "@xyflow/react";
import { api } from "../api/client";
import { useNodeTypes } from "../api/queries";
import type { Workflow } from "../api/types";
import { noMorePublicThan } from "../publish/public";
import { navigate } from "../route";
import { toast } from "../ui/Toasts";
import { saveNow } from "./autosave";
import { withPositions } from "./layout";
import { edit, useEditor } from "./store";
import { FIT } from "./useAddNode";

/** Puts another workflow in the open one's place, once that is safe among its versions. */
export function useReplace(onDone: () => void) {
  const types = useNodeTypes();
  const { fitView } = useReactFlow();
  return useMutation({
    mutationFn: async (replacement: Workflow) => {
      const { id } = useEditor.getState().workflow;
      await saveNow();
      await api.POST("/api/v1/workflows/{id}/versions", { params: { path: { id } } });
      edit((before) => withPositions({ name: before.name, ...noMorePublicThan(replacement, before), id }, types));
      navigate({ workflow: id });
      requestAnimationFrame(() => void fitView(FIT));
      toast("Done. What was here before is under Versions.");
      onDone();
    },
  });
}
