import { edit, useWorkflow } from "../editor/store";
import { Help } from "./Help";

/** The settings that belong to no node. */
export function WorkflowSettings() {
  const { timezone = "UTC" } = useWorkflow();
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set(["UTC", own, timezone, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <div className="space-y-1.5 border-t p-4">
      <label className="block space-y-1.5">
        <span className="block text-sm font-medium">Time zone</span>
        <select
          className="input"
          value={timezone}
          onChange={({ target }) => edit((before) => ({ ...before, timezone: target.value }))}
        >
          {[...zones].map((zone) => (
            <option key={zone}>{zone}</option>
          ))}
        </select>
      </label>
      <Help text="The workflow's time zone, for `{{ today }}` and `{{ now }}` in prompts." />
    </div>
  );
}
