import { useMutation } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { listModels, refresh, useCredentials } from "../api/queries";
import type { Connection } from "../api/types";

/** Tests a connection. A key that comes with it is stored, but only once it has worked. */
export function useAddKey() {
  const taken = new Set(useCredentials()?.map((each) => each.name));
  return useMutation({
    meta: { showsOwnError: true },
    mutationFn: async ({ skipTest, ...connection }: Connection & { skipTest?: boolean }) => {
      const { provider, secret, base_url } = connection;
      const models = skipTest ? [] : await listModels({ ...connection, secret: secret || null });
      if (!secret) return { models, credential: connection.credential ?? "" };
      let name: string = provider;
      for (let copy = 2; taken.has(name); copy++) name = `${provider}-${copy}`;
      await data(
        api.PUT("/api/v1/credentials/{name}", { params: { path: { name } }, body: { provider, secret, base_url } }),
      );
      await Promise.all([refresh("credentials"), refresh("check")]);
      return { models, credential: name };
    },
  });
}
