import { Cell } from "./cell.ts";

const KEY = "berth.token";

/** `refusal` is set when the token that was given did not work. */
type Session =
  | { readonly state: "open"; readonly token: string | null }
  | { readonly state: "signed-out"; readonly refusal: string | null };

/** It starts open, as a server with `--auth none` wants no token. */
export const session = new Cell<Session>({ state: "open", token: sessionStorage.getItem(KEY) });

export function signIn(token: string): void {
  sessionStorage.setItem(KEY, token);
  session.set({ state: "open", token });
}

export function signOut(refusal: string | null = null): void {
  sessionStorage.removeItem(KEY);
  session.set({ state: "signed-out", refusal });
}

/** What the viewer has typed. It outlives its page, so that Back finds it again, and goes when they sign out. */
export function keptCell<T>(initial: () => T): Cell<T> {
  const cell = new Cell(initial());
  session.subscribe(() => cell.set(initial()));
  return cell;
}
