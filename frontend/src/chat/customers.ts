import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { Config } from "../api/types";

/** Keeps their conversations, files and memories apart from those of any real customer. */
const MADE_UP = "made-up/";

export const isMadeUp = (user: string) => user.startsWith(MADE_UP);
/** Whether the person at the canvas is this user. */
export const isOwnUser = (user: string) => user === "local" || isMadeUp(user);
export const userFor = (claims: Config) => MADE_UP + String(claims.sub ?? "");
/** It is empty for one who is signed out. */
export const idOfMadeUp = (user: string) => user.slice(MADE_UP.length);

/** The claims of each customer who was made up in this browser, and the last of them. */
export const useCustomers = create<{ byUser: Record<string, Config>; last?: Config }>()(
  persist(() => ({ byUser: {} }), { name: "deepnode.made-up-customers" }),
);

export const rememberCustomer = (claims: Config) =>
  useCustomers.setState(({ byUser }) => ({ byUser: { ...byUser, [userFor(claims)]: claims }, last: claims }));

export function claimsOf(user: string): Config {
  const sub = idOfMadeUp(user);
  return useCustomers.getState().byUser[user] ?? (sub ? { sub } : {});
}

/** What a message of theirs carries. They are a guest, so the rules are those that a real customer meets. */
export const sentAs = (user: string) => (isMadeUp(user) ? { claims: claimsOf(user), as_guest: true } : {});
