import { useMutation } from "@tanstack/react-query";
import { useReactFlow } from "@xyflow/react";
import { api } from "../api/client";
import { useNodeTypes } from "../api/queries";
import type { Workflow } from "../api/types";
import { fittedTo } from "../api/workflows";
import { navigate } from "../route";
import { toast } from "../ui/Toasts";
import { saveNow } from "./autosave";
import { withPositions } from "./layout";
import { edit, useEditor } from "./store";
import { FIT } from "./useAddNode";

/** Puts another workflow in the draft's place, once that is safe among its versions. */
export function useReplace(onDone: () => void) {
  const types = useNodeTypes();
  const { fitView } = useReactFlow();
  return useMutation({
    mutationFn: async (replacement: Workflow) => {
      const { id } = useEditor.getState().workflow;
      await saveNow();
      await api.POST("/api/v1/workflows/{id}/versions", { params: { path: { id } } });
      const fitted = await fittedTo(id, replacement);
      edit((before) => withPositions({ name: before.name, ...fitted }, types));
      await saveNow();
      navigate({ workflow: id });
      requestAnimationFrame(() => void fitView(FIT));
      const outcome = useEditor.getState().draft?.differs ? "It is now your draft, and is not live yet." : "Done.";
      toast(`${outcome} What was here before is under Versions.`);
      onDone();
    },
  });
}
