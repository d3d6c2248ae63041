import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { useEffect } from "react";
import { useNodeTypes } from "../api/queries";
import { loadWorkflow } from "../api/workflows";
import { navigate, useRoute } from "../route";
import { RunsView } from "../runs/RunsView";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Autosave } from "./autosave";
import { Canvas } from "./Canvas";
import { withPositions } from "./layout";
import { NodePicker } from "./NodePicker";
import { Palette } from "./Palette";
import { SaveTrouble } from "./SaveTrouble";
import { SidePanel } from "./SidePanel";
import { open, useWorkflow } from "./store";
import { TopBar } from "./TopBar";
import { CheckContext, useCheckOf } from "./useCheck";

export default function Editor({ id }: { id: string }) {
  const types = useNodeTypes();
  const {
    data: autosave,
    error,
    refetch,
  } = useQuery({
    queryKey: ["editor", id],
    queryFn: async () => {
      const stored = await loadWorkflow(id);
      const workflow = withPositions(stored.workflow, types);
      open(workflow);
      return new Autosave(workflow, stored.revision);
    },
    staleTime: Infinity,
    gcTime: 0,
  });

  useEffect(() => autosave?.start(), [autosave]);
  useEffect(() => {
    // With nothing of its own to lose, a tab takes on what another has saved.
    const catchUp = async () => {
      const stored = await loadWorkflow(id).catch(() => undefined);
      if (stored && autosave?.isClean && stored.revision !== autosave.revision) await refetch();
    };
    addEventListener("focus", catchUp);
    return () => removeEventListener("focus", catchUp);
  }, [id, autosave, refetch]);

  if (error) {
    return (
      <main className="grid h-dvh">
        <Empty icon="warning" title="This workflow cannot be opened" text={error.message}>
          <Button onClick={() => navigate({})}>All workflows</Button>
        </Empty>
      </main>
    );
  }
  return autosave && <Workspace autosave={autosave} onReload={() => void refetch()} />;
}

function Workspace({ autosave, onReload }: { autosave: Autosave; onReload: () => void }) {
  const workflow = useWorkflow();
  const check = useCheckOf(workflow);
  const { view, run } = useRoute();
  return (
    <CheckContext value={check}>
      <ReactFlowProvider>
        <title>{`${workflow.name || workflow.id} · deepnode`}</title>
        <div className="flex h-dvh min-w-[900px] flex-col">
          <TopBar />
          <SaveTrouble onReload={onReload} />
          {view === "runs" ? (
            <RunsView workflow={workflow.id} selected={run} />
          ) : (
            <main className="flex min-h-0 flex-1">
              <Palette />
              <Canvas />
              <SidePanel beforeSend={() => autosave.flush()} />
              <NodePicker />
            </main>
          )}
        </div>
      </ReactFlowProvider>
    </CheckContext>
  );
}
