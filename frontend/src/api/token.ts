import { create } from "zustand";

const KEY = "deepnode.token";

/** The token travels in a header, never in a cookie, so no other page can act with it. */
export const useToken = create(() => ({
  token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  wasRefused: false,
}));

const isAccessKey = (token: string) => token.startsWith("dn-");

export function signIn(token: string) {
  const kept = localStorage.getItem(KEY);
  sessionStorage.removeItem(KEY);
  // An owner who tries a staff link stays signed in as the owner in every other tab.
  const storage = kept && !isAccessKey(kept) && isAccessKey(token) ? sessionStorage : localStorage;
  storage.setItem(KEY, token);
  useToken.setState({ token, wasRefused: false });
}

export function signOut({ wasRefused = false } = {}) {
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(KEY) === useToken.getState().token) storage.removeItem(KEY);
  }
  useToken.setState({ token: null, wasRefused });
}

export function tokenIn(link: string): string | null {
  return new URLSearchParams(link.split("#")[1]).get("token");
}

export const signInLink = (token: string) => `${location.origin}${location.pathname}#token=${token}`;

function takeTokenFromAddress() {
  const token = tokenIn(location.hash);
  if (token) {
    history.replaceState(null, "", "#/");
    signIn(token);
  }
}

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
