import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { refresh, useCredentials } from "../api/queries";
import { KeyInput } from "../models/KeyInput";
import { StoredKeys } from "../models/StoredKeys";
import type { WidgetProps } from "../settings/schema";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Note } from "../ui/Note";

export function BotTokenField({ value, onChange, input }: WidgetProps) {
  const credentials = useCredentials() ?? [];
  const stored = credentials.filter((each) => each.provider === "telegram").map((each) => each.name);
  const [token, setToken] = useState<string>();
  const add = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async (secret: string) => {
      // Named after the bot's id, which is no secret, so that a bot's new token replaces its old one.
      const name = `telegram-${/^\s*(\d{1,18}):/.exec(secret)?.[1] ?? "bot"}`;
      const base_url = credentials.find((each) => each.name === name)?.base_url;
      const body = { provider: "telegram", secret, base_url, replace: stored.includes(name) };
      await api.PUT("/api/v1/credentials/{name}", { params: { path: { name } }, body });
      await refresh("credentials");
      onChange(name);
      setToken(undefined);
    },
  });
  function open() {
    add.reset();
    setToken("");
  }

  return (
    <div className="flex gap-2">
      <StoredKeys value={value} onChange={onChange} input={input} names={stored} none="No stored token" />
      <Button icon="key" onClick={open}>
        Add a token
      </Button>
      {token !== undefined && (
        <Dialog
          title="Add a bot token"
          description="In Telegram, send /newbot to @BotFather, and paste the token that it gives you."
          onClose={() => setToken(undefined)}
        >
          <form
            className="space-y-4"
            onSubmit={(event) => {
              event.preventDefault();
              add.mutate(token);
            }}
          >
            <KeyInput label="Token" required value={token} onChange={setToken} />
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
