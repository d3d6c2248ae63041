import type { Customer } from "../api/types";
import { visible } from "../ui/format";
import { idOfMadeUp, isMadeUp } from "./customers";

/** The canvas's own user. */
export const OWNER = "local";

/** A user's id in words. A key's users go by the name that the key was given. */
export function userInWords(user: string, keyName?: string | null): string {
  if (user === OWNER) return "The owner";
  if (isMadeUp(user)) return `The owner, as ${idOfMadeUp(user) ? `customer ${idOfMadeUp(user)}` : "a visitor"}`;
  const [, anonymous] = /^visitor-([0-9a-f]{6})[0-9a-f]{18}$/.exec(user) ?? [];
  if (anonymous) return `Visitor ${anonymous}`;
  const [, signedIn] = /^visitor-[^/]+\/(.+)$/s.exec(user) ?? [];
  if (signedIn) return `Customer ${signedIn}`;
  const [, own] = /^key-[0-9a-f]{12}\/(?:signed\/)?(.*)$/s.exec(user) ?? [];
  if (own === undefined) return user;
  const key = keyName ? `the key “${keyName}”` : "a revoked key";
  return own === OWNER ? `The user of ${key}` : `${own}, through ${key}`;
}

/** Who wrote a reply, or has a conversation. */
export const personNamed = (author: string) => (author === "owner" ? "The owner" : visible(author));

export function nameOfCustomer({ user, customer }: { user: string; customer: Customer }): string {
  if (user === OWNER) return "The owner";
  const name = visible(customer.name.slice(0, 100) || userInWords(user, customer.key_name));
  return isMadeUp(user) && customer.name ? `${name} (made up)` : name;
}
