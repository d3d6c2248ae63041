import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { WorkflowNode } from "../api/types";
import { causeOf } from "../settings/ToolTest";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { matches, Search } from "../ui/Search";
import { asToolName, chooseFrom, chosenOf, saveChoice, useListing } from "./openapi";
import { Method } from "./OperationsField";

const SHOWN = 200;

export function OperationsDialog(props: { node: WorkflowNode; source: string; onSaved: () => void }) {
  const { node, source, onSaved } = props;
  const { data: listing, error } = useListing(source);
  const [ticked, setTicked] = useState(() => new Set(chosenOf(node).map(asToolName)));
  const [search, setSearch] = useState("");
  const all = listing?.operations ?? [];
  const chosen = all.filter((each) => ticked.has(each.name) && !each.problem).map((each) => each.name);
  const found = all.filter(({ name, method, path, summary }) =>
    matches(`${name} ${method} ${path} ${summary}`, search),
  );
  const baseUrl = String(node.config?.base_url ?? "") || listing?.base_url;
  const save = useMutation({
    meta: { showsOwnError: true },
    mutationFn: () => saveChoice(node.id, source, chosen, { title: listing?.title, base_url: listing?.base_url }),
    onSuccess: () => {
      onSaved();
      chooseFrom(undefined);
    },
  });
  const toggle = (name: string) =>
    setTicked(new Set(ticked.has(name) ? [...ticked].filter((each) => each !== name) : [...ticked, name]));

  return (
    <Dialog
      wide
      title={listing?.title ? `Operations of ${listing.title}` : "Operations"}
      description="Each one that you tick becomes a tool. An agent does best with only those that it needs."
      onClose={() => chooseFrom(undefined)}
    >
      {error && <Note tone="bad">{causeOf(error)}</Note>}
      {!listing && !error && (
        <p role="status" className="flex items-center gap-2 text-sm text-muted">
          <Icon name="spinner" /> Reading the file…
        </p>
      )}
      {listing && (
        <>
          <Search label={`Search ${counted(all.length, "operation")}`} value={search} onChange={setSearch} autoFocus />
          <div role="group" aria-label="Operations" className="max-h-[42vh] divide-y overflow-y-auto rounded-lg border">
            {found.slice(0, SHOWN).map((each) => (
              <label
                key={each.name}
                className="flex items-start gap-3 px-3 py-2 has-checked:bg-brand/10 has-enabled:cursor-pointer"
              >
                <input
                  type="checkbox"
                  className="mt-1 accent-brand"
                  aria-label={each.name}
                  disabled={!!each.problem}
                  checked={chosen.includes(each.name)}
                  onChange={() => toggle(each.name)}
                />
                <Method of={each} />
                <span className="min-w-0 flex-1 text-xs">
                  <span className="flex flex-wrap items-baseline gap-x-2 font-mono wrap-anywhere">
                    <b className="text-[13px] font-medium">{each.name}</b>
                    <span className="text-muted">{each.path}</span>
                  </span>
                  <span className={`block wrap-anywhere ${each.problem ? "text-warn" : "text-muted"}`}>
                    {each.problem ? `It cannot be offered: ${each.problem}` : each.summary}
                  </span>
                </span>
              </label>
            ))}
            {found.length > SHOWN && (
              <p className="p-3 text-sm text-muted">Search to find the other {found.length - SHOWN}.</p>
            )}
            {!found.length && <p className="p-3 text-sm text-muted">No operation matches.</p>}
          </div>
          {listing.problems.length > 0 && <Note tone="warn">{listing.problems.slice(0, 3).join("\n")}</Note>}
          {save.error && <Note tone="bad">{causeOf(save.error)}</Note>}
          <div className="flex flex-wrap items-center justify-end gap-2">
            <p className="grow basis-full sm:basis-0 text-xs wrap-anywhere text-muted">
              {baseUrl && `Requests go to ${baseUrl}`}
            </p>
            <Button onClick={() => chooseFrom(undefined)}>Cancel</Button>
            <Button look="primary" busy={save.isPending} disabled={!chosen.length} onClick={() => save.mutate()}>
              Use {counted(chosen.length, "operation")}
            </Button>
          </div>
        </>
      )}
    </Dialog>
  );
}
