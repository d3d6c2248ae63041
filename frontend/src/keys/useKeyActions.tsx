import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { keysChanged, useKeysVersion } from "../api/queries";
import type { Config, StoredKey } from "../api/types";
import { Confirm } from "../ui/Dialog";
import type { MenuItem } from "../ui/Menu";
import { Note } from "../ui/Note";
import { useAttempt } from "../ui/useAttempt";
import { KeyDialog } from "./KeyDialog";
import { SIGN_IN } from "./keys";
import { SignInDialog } from "./SignInDialog";

/** What can be done with a stored key, wherever it is shown. `outcome` has the dialogs and a test's result. */
export function useKeyActions(key: StoredKey | undefined, onDeleted?: () => void, config?: Config) {
  const [dialog, setDialog] = useState<"replace" | "delete">();
  const test = useAttempt([key?.name, config, useKeysVersion()], (name: string) =>
    data(api.POST("/api/v1/credential-tests", { body: { name, config } })),
  );
  const remove = useMutation({
    mutationFn: async (name: string) => {
      await api.DELETE("/api/v1/credentials/{name}", { params: { path: { name } } });
      onDeleted?.();
      await keysChanged();
    },
  });
  if (!key) return { actions: [], outcome: null };

  const isSignIn = key.provider === SIGN_IN;
  const close = () => setDialog(undefined);
  const actions: MenuItem[] = [
    { icon: "play", text: "Test", onSelect: () => test.mutate(key.name) },
    { icon: "redo", text: isSignIn ? "Sign in again" : "Replace", onSelect: () => setDialog("replace") },
    { icon: "trash", text: "Delete", onSelect: () => setDialog("delete") },
  ];
  const users = key.used_by.map((each) => each.name).join(", ");
  const outcome = (
    <>
      {!test.isIdle && (
        <Note tone={test.error ? "bad" : test.data?.works ? "good" : "plain"}>
          {test.error?.message ?? test.data?.detail ?? "Testing…"}
        </Note>
      )}
      {dialog === "replace" &&
        (isSignIn ? (
          <SignInDialog name={key.name} url={key.sent_to} onClose={close} />
        ) : (
          <KeyDialog replacing={key} config={config} onClose={close} />
        ))}
      {dialog === "delete" && (
        <Confirm
          title={`Delete “${key.name}”?`}
          description={users ? `These workflows use it, and will need another: ${users}.` : "No workflow uses it."}
          action="Delete"
          onConfirm={() => remove.mutate(key.name)}
          onClose={close}
        />
      )}
    </>
  );
  return { actions, outcome };
}
