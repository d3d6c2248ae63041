import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { userInWords } from "../chat/people";

/** One workflow's, or by default all. */
export const useAccessKeys = (workflow?: string) =>
  useQuery({
    queryKey: ["access-keys", workflow],
    queryFn: () => data(api.GET("/api/v1/keys", { params: { query: { workflow } } })),
  }).data ?? [];

/** For the owner's screens, which know only a user's id. */
export function useUserName(): (user: string) => string {
  const keys = useAccessKeys();
  return (user) => userInWords(user, keys.find(({ id }) => user.startsWith(`key-${id}/`))?.name);
}
