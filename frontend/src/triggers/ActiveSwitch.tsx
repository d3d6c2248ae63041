import { useNodeTypes } from "../api/queries";
import { useWorkflow } from "../editor/store";
import { chatOf } from "../publish/public";
import { useRelease } from "../releases/useRelease";
import { Switch } from "../ui/Switch";
import { toast } from "../ui/Toasts";
import { setActive } from "./useTrigger";

const listed = (items: Iterable<string>) => new Intl.ListFormat("en").format(new Set(items));

/** Only a workflow with a trigger that listens has something to start. The live version may have one alone. */
export function ActiveSwitch() {
  const workflow = useWorkflow();
  const types = useNodeTypes();
  const hasKeys = useRelease()?.hasKeys;
  const triggers = workflow.nodes.flatMap(({ type }) => types.get(type) ?? []).filter((type) => type.listens);
  if (!triggers.length && !workflow.active) return null;
  const names = listed(triggers.map((type) => type.title)) || "its triggers";
  const others = [
    ...(chatOf(workflow)?.config?.public ? ["the public page"] : []),
    ...(hasKeys ? ["access keys"] : []),
  ];

  function change(isActive: boolean) {
    setActive(isActive);
    if (!isActive && others.length)
      toast(`This stops only ${names}. Messages still come in through ${listed(others)}, unless you press Pause.`);
  }

  return (
    <label
      title={`Starts and stops ${names}. It does not affect the public page or access keys.`}
      className="mr-3 flex items-center gap-2 text-sm font-medium"
    >
      <Switch checked={!!workflow.active} onCheckedChange={change} />
      Active
    </label>
  );
}
