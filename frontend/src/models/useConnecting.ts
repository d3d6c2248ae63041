import { useMutation } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { keysChanged, listModels, useCredentials } from "../api/queries";
import type { Config, Connection } from "../api/types";
import { freeName } from "../keys/keys";
import { useAttempt } from "../ui/useAttempt";

/** Tests a connection. A key that comes with it is stored only once a model is chosen, so Cancel leaves none. */
export function useConnecting(typed: { secret: string; address: string }, onChosen: (config: Config) => void) {
  const stored = useCredentials() ?? [];
  const test = useAttempt(typed, (connection: Connection) =>
    listModels({ ...connection, secret: connection.secret || null }),
  );
  async function store({ provider, secret, base_url }: Connection) {
    const name = freeName(provider, stored);
    const body = { provider, secret: secret ?? "", base_url };
    await data(api.PUT("/api/v1/credentials/{name}", { params: { path: { name } }, body }));
    await keysChanged();
    return name;
  }
  const choose = useMutation({
    meta: { showsOwnError: true },
    mutationFn: async ({ connection, model }: { connection: Connection; model: string }) => {
      const { provider, base_url } = connection;
      const credential = connection.secret ? await store(connection) : connection.credential;
      onChosen({ provider, model, ...(credential ? { credential } : base_url ? { base_url } : {}) });
    },
  });
  return { test, choose };
}
