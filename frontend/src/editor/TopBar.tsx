import { useMutation } from "@tanstack/react-query";
import { useReactFlow } from "@xyflow/react";
import { useNodeTypes } from "../api/queries";
import { readWorkflowFile } from "../api/workflows";
import { href, navigate, useRoute } from "../route";
import { ActiveSwitch } from "../triggers/ActiveSwitch";
import { Button, IconButton } from "../ui/Button";
import { chooseWorkflowFile, saveFile } from "../ui/files";
import { ThemeSwitch } from "../ui/ThemeSwitch";
import { toast } from "../ui/Toasts";
import { useSaving } from "./autosave";
import { confirmGrants } from "./Grants";
import { withPositions } from "./layout";
import { edit, useWorkflow } from "./store";
import { FIT } from "./useAddNode";

const SAVING = { saved: "Saved", saving: "Saving…", conflict: "Not saved", failed: "Not saved" };
const TAB =
  "rounded-md px-3.5 py-1 text-sm font-medium text-muted aria-[current]:bg-panel aria-[current]:text-ink aria-[current]:shadow-sm";

export function TopBar() {
  const workflow = useWorkflow();
  const types = useNodeTypes();
  const saving = useSaving((saving) => saving.state);
  const { view } = useRoute();
  const { fitView } = useReactFlow();
  const importFile = useMutation({
    mutationFn: readWorkflowFile,
    onSuccess: async (imported) => {
      if (!(await confirmGrants(imported))) return;
      edit(({ id, name }) => withPositions({ name, ...imported, id }, types));
      navigate({ workflow: workflow.id });
      requestAnimationFrame(() => void fitView(FIT));
      toast("Imported. Undo brings back what was here.");
    },
  });
  return (
    <header className="grid h-13 shrink-0 grid-cols-[1fr_auto_1fr] items-center border-b bg-panel px-2.5">
      <div className="flex min-w-0 items-center gap-1">
        <IconButton icon="back" label="All workflows" onClick={() => navigate({})} />
        <h1 className="sr-only">{workflow.name || workflow.id}</h1>
        <input
          aria-label="Workflow name"
          className="field-sizing-content max-w-80 min-w-12 truncate rounded-lg px-2 py-1 font-semibold hover:bg-sunken"
          value={workflow.name ?? ""}
          placeholder={workflow.id}
          onChange={({ target }) => edit((before) => ({ ...before, name: target.value }), "name")}
        />
        <span role="status" className="text-xs text-muted">
          {SAVING[saving]}
        </span>
      </div>
      <nav aria-label="Views" className="flex rounded-lg bg-sunken p-0.5">
        <a className={TAB} href={href({ workflow: workflow.id })} aria-current={view ? undefined : "page"}>
          Canvas
        </a>
        <a className={TAB} href={href({ workflow: workflow.id, view: "runs" })} aria-current={view && "page"}>
          Runs
        </a>
      </nav>
      <div className="flex justify-end">
        <ActiveSwitch />
        <Button look="quiet" icon="import" onClick={() => chooseWorkflowFile(importFile.mutate)}>
          Import
        </Button>
        <Button
          look="quiet"
          icon="export"
          onClick={() => saveFile(`${workflow.id}.json`, `${JSON.stringify(workflow, null, 2)}\n`)}
        >
          Export
        </Button>
        <ThemeSwitch />
      </div>
    </header>
  );
}
