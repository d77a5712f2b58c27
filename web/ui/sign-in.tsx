import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useCell } from "../data/cell.ts";
import { session, signIn } from "../data/session.ts";
import { sentence } from "./format.ts";
import { Shell } from "./shell.tsx";

interface GateProps {
  readonly product: string;
  /** Which token is wanted, and how to get one. */
  readonly help: ComponentChildren;
  readonly children: ComponentChildren;
}

/** Shows its children until the server asks for a token. They go, with all that they have read. */
export function Gate({ product, help, children }: GateProps) {
  const current = useCell(session);
  if (current.state === "open") return children;
  return (
    <Shell product={product}>
      <SignIn help={help} refusal={current.refusal} />
    </Shell>
  );
}

function SignIn({ help, refusal }: { readonly help: ComponentChildren; readonly refusal: string | null }) {
  const input = useRef<HTMLInputElement>(null);
  const [edited, setEdited] = useState(false);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    signIn(input.current!.value.trim());
  };
  return (
    <form class="card sign-in" onSubmit={submit} onInput={() => setEdited(true)}>
      <h1>Sign in</h1>
      {help}
      <label class="field">
        Token
        <input ref={input} type="password" required pattern="\s*[!-~]+\s*" autocomplete="off" />
      </label>
      {refusal && !edited && (
        <p class="alert" role="alert">
          {sentence(refusal)}
        </p>
      )}
      <button type="submit" class="primary">
        Sign in
      </button>
      <p class="hint">The token stays in this tab, and goes only to this server.</p>
    </form>
  );
}
