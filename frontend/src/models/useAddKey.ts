import { useMutation } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { keysChanged, listModels, useCredentials } from "../api/queries";
import type { Connection } from "../api/types";
import { freeName } from "../keys/keys";

/** Tests a connection. A key that comes with it is stored, but only once it has worked. */
export function useAddKey() {
  const stored = useCredentials() ?? [];
  return useMutation({
    meta: { showsOwnError: true },
    mutationFn: async (connection: Connection) => {
      const { provider, secret, base_url } = connection;
      const models = await listModels({ ...connection, secret: secret || null });
      if (!secret) return { models, credential: connection.credential ?? "" };
      const name = freeName(provider, stored);
      await data(
        api.PUT("/api/v1/credentials/{name}", { params: { path: { name } }, body: { provider, secret, base_url } }),
      );
      await keysChanged();
      return { models, credential: name };
    },
  });
}
