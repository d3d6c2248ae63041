import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { Empty } from "../ui/Empty";
import { SIGNED_IN, ticketKey, type SignInOutcome } from "./SignInDialog";

const returned = new URLSearchParams(location.search);
export const isReturningFromSignIn = returned.has("state");

async function finish() {
  const given = (name: string) => returned.get(name) ?? "";
  const state = given("state");
  const ticket = localStorage.getItem(ticketKey(state));
  localStorage.removeItem(ticketKey(state));
  history.replaceState(null, "", "/#/keys");
  if (!ticket) throw new Error("This sign-in was not begun in this browser. Begin it again.");
  // The server is also told of a refusal, since only it can check whose words those are.
  const refusal = { error: given("error"), error_description: given("error_description") };
  const body = { ticket, state, code: given("code"), iss: returned.get("iss"), ...refusal };
  const tell = (outcome: SignInOutcome) => new BroadcastChannel(SIGNED_IN).postMessage(outcome);
  try {
    const saved = await data(api.POST("/api/v1/sign-in-returns", { body }));
    tell({ state });
    return saved;
  } catch (error) {
    tell({ state, failure: (error as Error).message });
    throw error;
  }
}

/** The page that an MCP server's sign-in sends the browser back to. */
export function SignInReturn() {
  const once = { staleTime: Infinity, refetchOnWindowFocus: false };
  const { data: saved, error } = useQuery({ queryKey: ["sign-in"], queryFn: finish, ...once });
  return (
    <main className="grid h-dvh">
      <h1 className="sr-only">Sign-in</h1>
      {saved && <Empty icon="check" title="You are signed in" text="You can close this tab." />}
      {error && <Empty icon="warning" title="You are not signed in" text={error.message} />}
    </main>
  );
}
