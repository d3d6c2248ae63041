import { useState } from "react";
import { useCredentials, useKeyKinds, useProviders } from "../api/queries";
import type { StoredKey } from "../api/types";
import { href } from "../route";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";
import { matches, Search } from "../ui/Search";
import { KeyDialog } from "./KeyDialog";
import { whereItGoes } from "./keys";
import { useKeyActions } from "./useKeyActions";

const FEW = 5;

export function KeysScreen() {
  const keys = useCredentials();
  const variables = (useProviders() ?? []).flatMap((each) => each.environment_key ?? []);
  const [search, setSearch] = useState("");
  const [isAdding, setIsAdding] = useState(false);
  const found = keys?.filter((key) => matches(`${key.name} ${key.provider} ${key.sent_to}`, search));
  return (
    <Page
      title="Keys"
      actions={
        <Button look="primary" icon="add" onClick={() => setIsAdding(true)}>
          Add a key
        </Button>
      }
    >
      <main className="space-y-3">
        {keys && (keys.length > FEW || search) && <Search label="Search keys" value={search} onChange={setSearch} />}
        {keys?.length === 0 && (
          <Empty
            icon="key"
            title="No keys are stored"
            text="A key is stored encrypted, and goes only to the URL that it is for."
          />
        )}
        {search && !found?.length && <p className="text-sm text-muted">No key matches “{search}”.</p>}
        <ul className="grid grid-cols-1 gap-3 2xl:grid-cols-2">
          {found?.map((key) => (
            <KeyCard key={key.name} stored={key} />
          ))}
        </ul>
        {variables.length > 0 && (
          <p className="pt-2 text-sm text-muted">
            The server's environment also has {variables.join(" and ")}, which can be changed only there.
          </p>
        )}
      </main>
      {isAdding && <KeyDialog onClose={() => setIsAdding(false)} />}
    </Page>
  );
}

function KeyCard({ stored }: { stored: StoredKey }) {
  const kind = useKeyKinds()?.find((each) => each.provider === stored.provider);
  const { actions, outcome } = useKeyActions(stored);
  const [showsAll, setShowsAll] = useState(false);
  const users = showsAll ? stored.used_by : stored.used_by.slice(0, FEW);
  return (
    <li aria-label={stored.name} className="space-y-2.5 rounded-xl border bg-panel p-4">
      <div className="flex flex-wrap items-start gap-x-4 gap-y-2">
        <div className="min-w-0 flex-1 basis-64">
          <h2 className="font-semibold wrap-anywhere">
            {stored.name} <span className="ml-1 text-xs font-normal text-muted">{kind?.title ?? stored.provider}</span>
          </h2>
          <p className="text-sm wrap-anywhere text-muted">{whereItGoes(stored.sent_to, stored.provider)}</p>
        </div>
        <div className="flex gap-1.5 max-sm:w-full max-sm:*:flex-1">
          {actions.map(({ text, icon, onSelect }) => (
            <Button key={text} icon={icon} onClick={onSelect}>
              {text}
            </Button>
          ))}
        </div>
      </div>
      <p className="flex flex-wrap items-center gap-1.5 text-xs text-muted">
        {users.length ? "Used by" : "No workflow uses it."}
        {users.map(({ id, name }) => (
          <a
            key={id}
            href={href({ workflow: id })}
            className="max-w-56 truncate rounded-md bg-sunken px-2 py-1 text-ink hover:text-accent"
          >
            {name}
          </a>
        ))}
        {users.length < stored.used_by.length && (
          <button className="py-1 underline" onClick={() => setShowsAll(true)}>
            and {stored.used_by.length - users.length} more
          </button>
        )}
      </p>
      {outcome}
    </li>
  );
}
