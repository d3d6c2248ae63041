import { create } from "zustand";

const KEY = "deepnode.token";

/** The token travels in a header, never in a cookie, so no other page can act with it. */
export const useToken = create(() => ({ token: localStorage.getItem(KEY), wasRefused: false }));

export function signIn(token: string) {
  localStorage.setItem(KEY, token);
  useToken.setState({ token, wasRefused: false });
}

export function tokenWasRefused() {
  localStorage.removeItem(KEY);
  useToken.setState({ token: null, wasRefused: true });
}

export function tokenIn(link: string): string | null {
  return new URLSearchParams(link.split("#")[1]).get("token");
}

function takeTokenFromAddress() {
  const token = tokenIn(location.hash);
  if (token) {
    history.replaceState(null, "", "#/");
    signIn(token);
  }
}

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
