import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { useEffect } from "react";
import { useNodeTypes } from "../api/queries";
import { TestsView } from "../cases/TestsView";
import { ChatPanel } from "../chat/ChatPanel";
import { FilesView } from "../files/FilesView";
import { PageTitle } from "../inbox/PageTitle";
import { DraftBar } from "../releases/DraftBar";
import { navigate, useRoute } from "../route";
import { RunsView } from "../runs/RunsView";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { openWorkflow, type Autosave } from "./autosave";
import { Canvas } from "./Canvas";
import { NodePicker } from "./NodePicker";
import { Palette } from "./Palette";
import { SaveTrouble } from "./SaveTrouble";
import { SidePanel } from "./SidePanel";
import { useWorkflow } from "./store";
import { TopBar } from "./TopBar";
import { CheckContext, useCheckOf } from "./useCheck";
import { WebhookChoice } from "./WebhookChoice";

export default function Editor({ id }: { id: string }) {
  const types = useNodeTypes();
  const { data: autosave, error } = useQuery({
    queryKey: ["editor", id],
    queryFn: () => openWorkflow(id, types),
    staleTime: Infinity,
    gcTime: 0,
  });

  useEffect(() => {
    const catchUp = () => void autosave?.catchUp();
    addEventListener("focus", catchUp);
    return () => {
      removeEventListener("focus", catchUp);
      if (autosave && !autosave.isClean) autosave.flush().catch(() => undefined);
    };
  }, [autosave]);

  if (error) {
    return (
      <main className="grid h-dvh">
        <Empty icon="warning" title="This workflow cannot be opened" text={error.message}>
          <Button onClick={() => navigate({})}>All workflows</Button>
        </Empty>
      </main>
    );
  }
  return autosave && <Workspace autosave={autosave} />;
}

function Workspace({ autosave }: { autosave: Autosave }) {
  const workflow = useWorkflow();
  const check = useCheckOf(workflow);
  const { view, run } = useRoute();
  return (
    <CheckContext value={check}>
      <ReactFlowProvider>
        <PageTitle text={workflow.name || workflow.id} />
        <div className="flex h-dvh flex-col">
          <TopBar />
          <SaveTrouble autosave={autosave} />
          <DraftBar />
          {!view && <WebhookChoice />}
          {view === "runs" ? (
            <RunsView workflow={workflow.id} selected={run} />
          ) : view === "tests" ? (
            <TestsView workflow={workflow.id} selected={run} />
          ) : view === "files" ? (
            <FilesView />
          ) : view === "chat" ? (
            <main className="flex min-h-0 flex-1 bg-panel">
              <ChatPanel isWide />
            </main>
          ) : (
            <main className="flex min-h-0 flex-1 max-[900px]:flex-col">
              <Palette />
              <Canvas />
              <SidePanel />
              <NodePicker />
            </main>
          )}
        </div>
      </ReactFlowProvider>
    </CheckContext>
  );
}
