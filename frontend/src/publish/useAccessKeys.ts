import { useMutation, useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { components } from "../api/generated";
import { refresh } from "../api/queries";
import { userInWords } from "../chat/people";
import { saveNow } from "../editor/autosave";

type Wish = Omit<components["schemas"]["NewAccessKey"], "workflow_id">;

/** One workflow's, or by default all. */
export const useAccessKeys = (workflow?: string) =>
  useQuery({
    queryKey: ["access-keys", workflow],
    queryFn: () => data(api.GET("/api/v1/keys", { params: { query: { workflow } } })),
  }).data ?? [];

/** `made` is the new key with its secret, until that key is revoked. */
export function useKeyMaking(workflow: string, onMade: () => void) {
  const keys = useAccessKeys(workflow);
  const making = useMutation({
    gcTime: 0,
    mutationFn: async (wish: Wish) => {
      await saveNow();
      const made = await data(api.POST("/api/v1/keys", { body: { ...wish, workflow_id: workflow } }));
      onMade();
      await refresh("access-keys");
      return made;
    },
  });
  return {
    make: (wish: Wish) => wish.name.trim() && !making.isPending && making.mutate(wish),
    isMaking: making.isPending,
    made: keys.some(({ id }) => id === making.data?.id) ? making.data : undefined,
  };
}

/** For the owner's screens, which know only a user's id. */
export function useUserName(): (user: string) => string {
  const keys = useAccessKeys();
  return (user) => userInWords(user, keys.find(({ id }) => user.startsWith(`key-${id}/`))?.name);
}
