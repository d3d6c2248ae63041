import { useNodeTypes } from "../api/queries";
import { useWorkflow } from "../editor/store";
import { Switch } from "../ui/Switch";
import { setActive } from "./useTrigger";

/** Only a workflow with a trigger that listens has something to start. */
export function ActiveSwitch() {
  const { nodes, active } = useWorkflow();
  const types = useNodeTypes();
  return (
    nodes.some((node) => types.get(node.type)?.listens) && (
      <label title="Whether its triggers take messages" className="mr-3 flex items-center gap-2 text-sm font-medium">
        <Switch checked={!!active} onCheckedChange={setActive} />
        Active
      </label>
    )
  );
}
