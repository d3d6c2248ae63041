import { Tabs } from "radix-ui";
import { useWorkflow } from "../editor/store";
import { DailyLimits } from "../settings/WorkflowSettings";
import { Dialog } from "../ui/Dialog";
import { Note } from "../ui/Note";
import { AccessKeys } from "./AccessKeys";
import { Promises } from "./Promises";
import { PublicPage } from "./PublicPage";
import { StaffKeys } from "./StaffKeys";

const PARTS = { "On the web": PublicPage, "For programs": AccessKeys, "For staff": StaffKeys };

export function Publish({ onClose }: { onClose: () => void }) {
  const { paused } = useWorkflow();
  return (
    <Dialog
      wide
      title="Publish"
      description="Let other people and programs use this workflow, and nothing else on the server."
      onClose={onClose}
    >
      {paused && <Note tone="warn">This workflow is paused, so nobody can write to it until you end the pause.</Note>}
      <Tabs.Root defaultValue="0" className="space-y-4">
        <Tabs.List aria-label="Ways in" className="flex rounded-lg bg-sunken p-0.5 sm:w-fit">
          {Object.keys(PARTS).map((title, index) => (
            <Tabs.Trigger
              key={title}
              value={String(index)}
              className="grow rounded-md py-2 sm:px-3.5 sm:py-1 text-sm font-medium text-muted aria-selected:bg-panel aria-selected:text-ink aria-selected:shadow-sm"
            >
              {title}
            </Tabs.Trigger>
          ))}
        </Tabs.List>
        {Object.entries(PARTS).map(([title, Part], index) => (
          // All stay mounted, so that a new key is still there after a look at another.
          <Tabs.Content forceMount key={title} value={String(index)} className="space-y-4 data-[state=inactive]:hidden">
            <Part />
          </Tabs.Content>
        ))}
      </Tabs.Root>
      {["localhost", "127.0.0.1", "[::1]"].includes(location.hostname) && (
        <Note tone="plain">
          These addresses work only on this machine. For others to reach them, put the server behind an HTTPS proxy.
        </Note>
      )}
      <DailyLimits className="border-t pt-4" />
      <div className="space-y-4 border-t pt-4">
        <Promises />
      </div>
    </Dialog>
  );
}
