import { lazy, Suspense } from "react";
import { ApiError } from "./api/client";
import { useNodeTypesQuery } from "./api/queries";
import { useSignedInQuery } from "./api/signedIn";
import { useToken } from "./api/token";
import { GrantsDialog } from "./editor/Grants";
import { Home } from "./home/Home";
import { SignIn } from "./home/SignIn";
import { InboxScreen } from "./inbox/InboxScreen";
import { useInboxChanges } from "./inbox/useInbox";
import { KeysScreen } from "./keys/KeysScreen";
import { isReturningFromSignIn, SignInReturn } from "./keys/SignInReturn";
import { useRoute } from "./route";
import { Button } from "./ui/Button";
import { Empty } from "./ui/Empty";
import { Toasts } from "./ui/Toasts";
import { UsageScreen } from "./usage/UsageScreen";

const Editor = lazy(() => import("./editor/Editor"));

export function App() {
  const token = useToken((state) => state.token);
  return (
    <>
      {token ? <SignedIn key={token} /> : <SignIn />}
      <GrantsDialog />
      <Toasts />
    </>
  );
}

function NoAnswer({ query }: { query: { error: Error | null; refetch: () => Promise<unknown> } }) {
  return (
    query.error && (
      <Empty icon="warning" title="deepnode did not answer" text={query.error.message}>
        <Button onClick={() => void query.refetch()}>Try again</Button>
      </Empty>
    )
  );
}

function SignedIn() {
  const who = useSignedInQuery();
  if (who.error instanceof ApiError && who.error.status === 403) {
    return <SignIn refusal="That key is for a program. Only a staff key can sign in." />;
  }
  if (!who.data) return <NoAnswer query={who} />;
  return who.data.role === "staff" ? <StaffPages /> : <OwnerPages />;
}

function StaffPages() {
  useInboxChanges();
  return <InboxScreen />;
}

function OwnerPages() {
  const route = useRoute();
  const types = useNodeTypesQuery();
  useInboxChanges();
  if (!types.data) return <NoAnswer query={types} />;
  if (isReturningFromSignIn) return <SignInReturn />;
  if (route.view === "inbox") return <InboxScreen />;
  if (route.view === "keys") return <KeysScreen />;
  if (route.view === "usage") return <UsageScreen />;
  return <Suspense>{route.workflow ? <Editor key={route.workflow} id={route.workflow} /> : <Home />}</Suspense>;
}
