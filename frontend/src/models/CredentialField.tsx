import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { refresh, useCredentials, useProviders } from "../api/queries";
import type { Connection } from "../api/types";
import type { WidgetProps } from "../settings/schema";
import { Button, IconButton } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { Note } from "../ui/Note";
import { KeyInput } from "./KeyInput";
import { connectionOf } from "./models";
import { TestButton, TestResult, useConnectionTest } from "./TestConnection";
import { useAddKey } from "./useAddKey";

export function CredentialField({ value, onChange, input, node }: WidgetProps) {
  const connection = connectionOf(node.config);
  const name = String(value ?? "");
  const provider = useProviders()?.find((each) => each.name === connection.provider);
  const stored = (useCredentials() ?? []).filter((each) => each.provider === connection.provider).map((c) => c.name);
  const [dialog, setDialog] = useState<"add" | "delete">();
  const test = useConnectionTest(node);
  const remove = useMutation({
    mutationFn: () => api.DELETE("/api/v1/credentials/{name}", { params: { path: { name } } }),
    onSuccess: () => {
      onChange(undefined);
      return refresh("credentials");
    },
  });
  const fromEnvironment = provider?.environment_key && !connection.base_url;

  return (
    <div className="space-y-2">
      <div className="flex gap-1">
        <select {...input} className="input" value={name} onChange={(event) => onChange(event.target.value)}>
          <option value="">{fromEnvironment ? `${provider.environment_key}, from the environment` : "No key"}</option>
          {[...new Set([...stored, name])].filter(Boolean).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
        {stored.includes(name) && (
          <IconButton icon="trash" label="Delete this key" onClick={() => setDialog("delete")} />
        )}
      </div>
      <div className="flex gap-2">
        <Button icon="key" onClick={() => setDialog("add")}>
          Add a key
        </Button>
        <TestButton test={test} />
      </div>
      <TestResult test={test} />
      {dialog === "add" && (
        <AddKey
          connection={connection}
          owner={connection.base_url || provider?.url}
          onAdded={onChange}
          onClose={() => setDialog(undefined)}
        />
      )}
      {dialog === "delete" && (
        <Confirm
          title={`Delete the key “${name}”?`}
          description="Every workflow that uses it will need another."
          action="Delete"
          onConfirm={() => remove.mutate()}
          onClose={() => setDialog(undefined)}
        />
      )}
    </div>
  );
}

interface AddKeyProps {
  connection: Connection;
  owner?: string;
  onAdded: (name: string) => void;
  onClose: () => void;
}

function AddKey({ connection, owner, onAdded, onClose }: AddKeyProps) {
  const [secret, setSecret] = useState("");
  const add = useAddKey();
  const submit = (skipTest: boolean) =>
    add.mutate(
      { ...connection, secret, skipTest },
      {
        onSuccess: ({ credential }) => {
          onAdded(credential);
          onClose();
        },
      },
    );
  return (
    <Dialog title="Add a key" description={`It is sent to ${owner}, and nowhere else.`} onClose={onClose}>
      <form
        className="space-y-4"
        onSubmit={(event) => {
          event.preventDefault();
          submit(false);
        }}
      >
        <KeyInput label="API key" required value={secret} onChange={setSecret} />
        {add.error && <Note tone="bad">{add.error.message}</Note>}
        <div className="flex justify-end gap-2">
          {add.error && (
            <Button look="quiet" disabled={!secret} onClick={() => submit(true)}>
              Save it anyway
            </Button>
          )}
          <Button look="primary" type="submit" busy={add.isPending}>
            Test and save
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
