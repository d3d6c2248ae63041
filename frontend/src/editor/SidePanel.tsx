import { ChatPanel } from "../chat/ChatPanel";
import { SettingsPanel } from "../settings/SettingsPanel";
import { Icon } from "../ui/Icon";
import { useEditor } from "./store";

const TABS = [
  { panel: "settings", icon: "settings", text: "Settings" },
  { panel: "chat", icon: "comments", text: "Chat" },
] as const;

/** Settings and chat share one place, and stand side by side where there is room. */
export function SidePanel() {
  const shown = useEditor((state) => state.panel);
  const waits = useEditor((state) => Object.values(state.activity.nodes).includes("waiting"));
  const layout = (panel: string) =>
    `min-h-0 flex-1 flex-col min-[1700px]:flex min-[1700px]:flex-none ${shown === panel ? "flex" : "hidden"}`;
  return (
    <div className="nokey flex shrink-0 flex-col bg-panel max-[900px]:h-3/5 max-[900px]:border-t min-[900px]:w-[400px] min-[900px]:border-l min-[1700px]:w-auto min-[1700px]:flex-row">
      <div className="flex shrink-0 border-b px-2 min-[1700px]:hidden">
        {TABS.map(({ panel, icon, text }) => (
          <button
            key={panel}
            aria-pressed={shown === panel}
            onClick={() => useEditor.setState({ panel })}
            className="-mb-px flex h-10 flex-1 items-center justify-center gap-2 border-b-2 border-transparent text-sm font-medium text-muted outline-offset-[-4px] aria-pressed:border-accent aria-pressed:text-ink"
          >
            <Icon name={icon} />
            {text}
            {panel === "chat" && waits && <Icon name="pause" className="text-warn" />}
          </button>
        ))}
      </div>
      <section aria-label="Settings" className={`${layout("settings")} min-[1700px]:w-[400px] min-[1700px]:border-r`}>
        <SettingsPanel />
      </section>
      <section aria-label="Chat" className={`${layout("chat")} min-[1700px]:w-[450px]`}>
        <ChatPanel />
      </section>
    </div>
  );
}
