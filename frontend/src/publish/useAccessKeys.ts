import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";

/** One workflow's, or by default all. */
export const useAccessKeys = (workflow?: string) =>
  useQuery({
    queryKey: ["access-keys", workflow],
    queryFn: () => data(api.GET("/api/v1/keys", { params: { query: { workflow } } })),
  }).data ?? [];

/** A key's users go by the name that the key was given. */
export function useUserName(): (user: string) => string {
  const keys = useAccessKeys();
  return (user) => {
    const [, visitor] = /^visitor-([0-9a-f]{6})[0-9a-f]{18}$/.exec(user) ?? [];
    if (visitor) return `Visitor ${visitor}`;
    const [, id, own] = /^key-(\w+)\/(.*)$/s.exec(user) ?? [];
    const key = keys.find((each) => each.id === id);
    return key ? `${own === "local" ? "" : `${own}, `}key “${key.name}”` : user;
  };
}
