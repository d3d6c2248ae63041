import { lazy, Suspense } from "react";
import { useNodeTypesQuery } from "./api/queries";
import { useToken } from "./api/token";
import { GrantsDialog } from "./editor/Grants";
import { Home } from "./home/Home";
import { SignIn } from "./home/SignIn";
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
      {token ? <Pages /> : <SignIn />}
      <GrantsDialog />
      <Toasts />
    </>
  );
}

function Pages() {
  const route = useRoute();
  const types = useNodeTypesQuery();
  useInboxChanges();
  if (!types.data) {
    return (
      types.error && (
        <Empty icon="warning" title="deepnode did not answer" text={types.error.message}>
          <Button onClick={() => void types.refetch()}>Try again</Button>
        </Empty>
      )
    );
  }
  if (isReturningFromSignIn) return <SignInReturn />;
  if (route.view === "keys") return <KeysScreen />;
  if (route.view === "usage") return <UsageScreen />;
  return <Suspense>{route.workflow ? <Editor key={route.workflow} id={route.workflow} /> : <Home />}</Suspense>;
}
