import { chatOf } from "../publish/public";
import { useAccessKeys } from "../publish/useAccessKeys";
import { Icon } from "../ui/Icon";
import { useWorkflow } from "./store";
import { useCheck } from "./useCheck";

/** Each edit is live at once, so an unfinished one turns other people away. */
export function Outage() {
  const workflow = useWorkflow();
  const hasKeys = useAccessKeys(workflow.id).length > 0;
  const isDown = useCheck().problems.length > 0;
  if (!isDown || !(workflow.active || hasKeys || chatOf(workflow)?.config?.public)) return null;
  return (
    <p className="floating pointer-events-none absolute inset-x-3 top-3 mx-auto flex w-fit gap-2.5 px-3.5 py-2 text-sm">
      <Icon name="warning" className="mt-[3px] text-warn" />
      Others use this workflow, and it cannot answer them until you fix its problems or undo the change.
    </p>
  );
}
