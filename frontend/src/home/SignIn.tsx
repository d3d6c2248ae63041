import { useState } from "react";
import { signIn, tokenIn, useToken } from "../api/token";
import { Button } from "../ui/Button";
import logo from "../ui/logo.svg";
import { Note } from "../ui/Note";

export function SignIn({ refusal }: { refusal?: string }) {
  const wasRefused = useToken((state) => state.wasRefused);
  const [typed, setTyped] = useState("");
  return (
    <main className="grid h-dvh place-items-center p-6">
      <form
        className="floating w-full max-w-sm space-y-4 p-7"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(tokenIn(typed.trim()) ?? typed.trim());
        }}
      >
        <img src={logo} alt="" className="size-10" />
        <h1 className="text-lg font-semibold">Sign in to deepnode</h1>
        <p className="text-sm text-muted">
          Open the link that <code>deepnode serve</code> printed in your terminal, or paste it here. If you are staff,
          use the link that the owner gave you.
        </p>
        {(wasRefused || refusal) && (
          <Note tone="bad">{refusal ?? "That token was not accepted. It may have been revoked."}</Note>
        )}
        <input
          className="input"
          type="password"
          aria-label="Link or token"
          placeholder="Link or token"
          required
          pattern="[ -~]+"
          autoFocus
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Button look="primary" type="submit" className="w-full">
          Sign in
        </Button>
      </form>
    </main>
  );
}
