import { useWorkflow } from "../editor/store";
import { Switch } from "../ui/Switch";
import { isBot, setActive } from "./useBot";

/** Only a workflow with a bot has something to start. */
export function ActiveSwitch() {
  const { nodes, active } = useWorkflow();
  return (
    nodes.some(isBot) && (
      <label title="Whether the Telegram bot runs" className="mr-3 flex items-center gap-2 text-sm font-medium">
        <Switch checked={!!active} onCheckedChange={setActive} />
        Active
      </label>
    )
  );
}
