import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { refresh, useCredentials, useNodeTypes } from "../api/queries";
import type { WidgetProps } from "../settings/schema";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Note } from "../ui/Note";
import { KeyInput } from "./KeyInput";
import { StoredKeys } from "./StoredKeys";

/** The key of a search engine, an API, an MCP server, or the service that the node's type declares. */
export function ServiceCredentialField({ value, onChange, input, node }: WidgetProps) {
  const { engine, command, base_url, url } = node.config ?? {};
  const declared = useNodeTypes().get(node.type)?.service;
  const provider = declared ?? (engine === "tavily" ? "tavily" : command ? "mcp" : "http");
  const stored = (useCredentials() ?? []).filter((each) => each.provider === provider).map((each) => each.name);
  const [draft, setDraft] = useState<{ name: string; base_url: string; secret: string }>();
  const add = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async ({ name, ...body }: NonNullable<typeof draft>) => {
      await api.PUT("/api/v1/credentials/{name}", { params: { path: { name } }, body: { provider, ...body } });
      await refresh("credentials");
      onChange(name);
      setDraft(undefined);
    },
  });
  const text = (label: string, key: "name" | "base_url") =>
    draft && (
      <label className="block space-y-1.5">
        <span className="block text-sm font-medium">{label}</span>
        <input
          className="input"
          required
          value={draft[key]}
          onChange={(event) => setDraft({ ...draft, [key]: event.target.value })}
        />
      </label>
    );

  return (
    <div className="flex gap-2">
      <StoredKeys value={value} onChange={onChange} input={input} names={stored} none="No stored key" />
      <Button
        icon="key"
        onClick={() =>
          setDraft({
            name: ["http", "mcp"].includes(provider) ? "" : provider,
            base_url: String(base_url ?? url ?? ""),
            secret: "",
          })
        }
      >
        Add a key
      </Button>
      {draft && (
        <Dialog title="Add a key" onClose={() => setDraft(undefined)}>
          <form
            className="space-y-4"
            onSubmit={(event) => {
              event.preventDefault();
              add.mutate(draft);
            }}
          >
            {text("Name", "name")}
            {provider === "http" && text("The only URL to send it to", "base_url")}
            <KeyInput label="Key" required value={draft.secret} onChange={(secret) => setDraft({ ...draft, secret })} />
            {add.error && <Note tone="bad">{add.error.message}</Note>}
            <Button look="primary" type="submit" busy={add.isPending}>
              Save
            </Button>
          </form>
        </Dialog>
      )}
    </div>
  );
}
