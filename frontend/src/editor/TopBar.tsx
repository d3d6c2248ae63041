import { useState } from "react";
import { Publish } from "../publish/Publish";
import { href, navigate, useRoute } from "../route";
import { ActiveSwitch } from "../triggers/ActiveSwitch";
import { Button, IconButton } from "../ui/Button";
import { ThemeSwitch } from "../ui/ThemeSwitch";
import { useSaving } from "./autosave";
import { ExportButton } from "./ExportButton";
import { ImportButton } from "./ImportButton";
import { edit, useWorkflow } from "./store";
import { Versions } from "./Versions";

const SAVING = { saved: "Saved", saving: "Saving…", conflict: "Not saved", deleted: "Deleted", failed: "Not saved" };
const VIEWS = { Canvas: undefined, Chat: "chat", Files: "files", Runs: "runs", Tests: "tests" } as const;

export function TopBar() {
  const workflow = useWorkflow();
  const saving = useSaving((saving) => saving.state);
  const route = useRoute();
  const [showsVersions, setShowsVersions] = useState(false);
  const [showsPublish, setShowsPublish] = useState(false);
  return (
    <header className="grid min-h-13 shrink-0 grid-cols-[minmax(0,1fr)_auto_auto] items-center gap-x-1 gap-y-1.5 border-b bg-panel px-2.5 py-1.5 min-[900px]:grid-cols-[minmax(0,1fr)_auto_1fr] min-[900px]:gap-x-4">
      <div className="flex min-w-0 items-center gap-1">
        <IconButton icon="back" label="All workflows" onClick={() => navigate({})} />
        <h1 className="sr-only">{workflow.name || workflow.id}</h1>
        <input
          aria-label="Workflow name"
          className="field-sizing-content max-w-80 min-w-12 truncate rounded-lg px-2 py-1 font-semibold outline-offset-[-2px] hover:bg-sunken"
          value={workflow.name ?? ""}
          placeholder={workflow.id}
          onChange={({ target }) => edit((before) => ({ ...before, name: target.value }), "name")}
        />
        <span role="status" className="shrink-0 text-xs text-muted max-sm:sr-only">
          {SAVING[saving]}
        </span>
      </div>
      <nav aria-label="Views" className="flex rounded-lg bg-sunken p-0.5 max-[900px]:order-1 max-[900px]:col-span-2">
        {Object.entries(VIEWS).map(([title, view]) => (
          <a
            key={title}
            className="flex-auto rounded-md px-3.5 py-1 text-center text-sm font-medium text-muted hover:text-ink aria-[current]:bg-panel aria-[current]:text-ink aria-[current]:shadow-sm in-[.dark]:aria-[current]:bg-edge/50 max-[900px]:px-0 max-[900px]:py-1.5"
            href={href({ workflow: workflow.id, view })}
            aria-current={view === route.view ? "page" : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      <div className="flex items-center justify-end gap-2 max-[900px]:contents">
        <div className="flex max-[900px]:order-2">
          <Button look="quiet" icon="history" title="Versions" onClick={() => setShowsVersions(true)}>
            <span className="max-xl:sr-only">Versions</span>
          </Button>
          <ImportButton />
          <ExportButton />
        </div>
        <div className="flex items-center justify-end max-[900px]:col-span-2 min-[900px]:border-l min-[900px]:pl-4">
          <ActiveSwitch />
          <Button icon="globe" onClick={() => setShowsPublish(true)}>
            Publish
          </Button>
          {/* The list of workflows has these two as well, and a phone needs the room for the name. */}
          <div className="ml-2 flex max-sm:hidden">
            <IconButton icon="key" label="Keys" onClick={() => navigate({ view: "keys" })} />
            <ThemeSwitch />
          </div>
        </div>
      </div>
      {showsVersions && <Versions onClose={() => setShowsVersions(false)} />}
      {showsPublish && <Publish onClose={() => setShowsPublish(false)} />}
    </header>
  );
}
