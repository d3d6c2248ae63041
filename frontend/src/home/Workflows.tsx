import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import type { WorkflowSummary } from "../api/types";
import { copyWorkflow, loadDraft, saveDraft } from "../api/workflows";
import { openWorkflowPage } from "../route";
import { Button } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { formatTime } from "../ui/format";
import { ActionForm, TextInput } from "../ui/Labelled";
import { Menu } from "../ui/Menu";
import { Note } from "../ui/Note";
import { matches, Search } from "../ui/Search";
import { discardKept } from "../ui/useKept";
import { Card, GRID } from "./Card";

const PAGE = 12;
const ORDERS = {
  "Last changed": (a: WorkflowSummary, b: WorkflowSummary) => b.updated_at - a.updated_at,
  Name: (a: WorkflowSummary, b: WorkflowSummary) => a.name.localeCompare(b.name, undefined, { numeric: true }),
  "Active first": (a: WorkflowSummary, b: WorkflowSummary) => Number(b.active) - Number(a.active),
};

export function Workflows({ workflows }: { workflows: WorkflowSummary[] }) {
  const [search, setSearch] = useState("");
  const [order, setOrder] = useState<keyof typeof ORDERS>("Last changed");
  const [shown, setShown] = useState(PAGE);
  const [dialog, setDialog] = useState<{ Kind: typeof Rename; workflow: WorkflowSummary }>();
  const found = workflows.filter((each) => matches(`${each.name} ${each.description}`, search)).sort(ORDERS[order]);
  const duplicate = useMutation({
    mutationFn: async ({ id, name }: WorkflowSummary) => copyWorkflow((await loadDraft(id)).workflow, `${name} (copy)`),
    onSuccess: openWorkflowPage,
  });

  return (
    <section>
      <div className="flex flex-wrap items-center gap-2">
        <h2 className="heading mr-auto max-sm:w-full">Your workflows</h2>
        {(workflows.length > 3 || search) && (
          <>
            <Search label="Search workflows" className="flex-1 sm:max-w-60" value={search} onChange={setSearch} />
            <select
              aria-label="Sort by"
              className="input w-auto"
              value={order}
              onChange={(event) => setOrder(event.target.value as typeof order)}
            >
              {Object.keys(ORDERS).map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </>
        )}
      </div>
      {!found.length && <p className="mt-3 text-sm text-muted">No workflow matches “{search}”.</p>}
      <ul className={GRID}>
        {found.slice(0, shown).map((workflow) => (
          <Card
            key={workflow.id}
            title={workflow.name}
            text={workflow.description}
            nodeTypes={workflow.node_types}
            note={[workflow.active && "Active", workflow.public && "Public", formatTime(workflow.updated_at)]
              .filter(Boolean)
              .join(" · ")}
            flags={[...(workflow.paused ? ["Paused"] : []), ...(workflow.has_draft ? ["Draft is not live"] : [])]}
            onOpen={() => openWorkflowPage(workflow.id)}
          >
            <Menu
              label={`More for ${workflow.name}`}
              items={[
                { icon: "edit", text: "Rename", onSelect: () => setDialog({ Kind: Rename, workflow }) },
                { icon: "copy", text: "Duplicate", onSelect: () => duplicate.mutate(workflow) },
                { icon: "trash", text: "Delete", onSelect: () => setDialog({ Kind: Delete, workflow }) },
              ]}
            />
          </Card>
        ))}
      </ul>
      {found.length > shown && (
        <Button look="quiet" className="mt-2 w-full" onClick={() => setShown(shown * 4)}>
          Show more ({found.length - shown})
        </Button>
      )}
      {dialog && <dialog.Kind workflow={dialog.workflow} onClose={() => setDialog(undefined)} />}
    </section>
  );
}

interface DialogProps {
  workflow: WorkflowSummary;
  onClose: () => void;
}

function Rename({ workflow, onClose }: DialogProps) {
  const [name, setName] = useState(workflow.name);
  const [description, setDescription] = useState(workflow.description);
  const rename = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async () => {
      const stored = await loadDraft(workflow.id);
      // The field that was left alone may have been changed elsewhere.
      const changes = {
        ...(name !== workflow.name && { name }),
        ...(description !== workflow.description && { description }),
      };
      await saveDraft({ ...stored.workflow, ...changes }, stored.revision);
    },
    onSuccess: onClose,
  });
  return (
    <Dialog title="Rename this workflow" onClose={onClose}>
      <ActionForm onSubmit={rename.mutate}>
        <TextInput label="Name" required value={name} onChange={setName} />
        <TextInput label="Description" value={description} onChange={setDescription} />
        {rename.error && <Note tone="bad">{rename.error.message}</Note>}
        <Button look="primary" type="submit" className="ml-auto flex!" busy={rename.isPending}>
          Rename
        </Button>
      </ActionForm>
    </Dialog>
  );
}

function Delete({ workflow: { id, name }, onClose }: DialogProps) {
  const [conversations, setConversations] = useState(false);
  const remove = useMutation({
    mutationFn: async () => {
      await api.DELETE("/api/v1/workflows/{id}", { params: { path: { id }, query: { conversations } } });
      discardKept(id);
      await refresh("workflows");
    },
  });
  return (
    <Confirm
      title={`Delete “${name}”?`}
      description="Its earlier versions go too, and this cannot be undone. To keep a copy, open it and export it first."
      action="Delete"
      onConfirm={remove.mutate}
      onClose={onClose}
    >
      <label className="flex items-center gap-2 text-sm font-medium">
        <input
          type="checkbox"
          className="size-4 accent-brand"
          checked={conversations}
          onChange={() => setConversations(!conversations)}
        />
        Also erase its conversations
      </label>
      <p className="text-sm text-muted">
        {conversations
          ? "Its runs are stopped. They are erased with their attachments, its users' memory and files, its uploaded documents and its default workspace folder. Folders that you named stay."
          : "Its conversations and runs stay on the server until they are pruned, or until you erase them under Usage. No new workflow gets them."}
      </p>
    </Confirm>
  );
}
