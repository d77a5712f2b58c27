import type { ComponentChildren } from "preact";
import { useAction } from "../data/action.ts";
import { noteChange } from "../data/changes.ts";
import { Alert } from "./states.tsx";

export type ButtonLook = "primary" | "danger" | "plain" | "link";

interface ButtonProps {
  readonly look?: ButtonLook;
  /** Without it, the button submits its form. */
  readonly onPress?: () => void;
  readonly children: ComponentChildren;
}

/** A double click or a key that is held down presses it once, however soon the server answers. */
export function Button({ look, onPress, children }: ButtonProps) {
  return (
    <button
      type={onPress ? "button" : "submit"}
      class={look}
      onClick={(event) => (event.detail > 1 ? event.preventDefault() : onPress?.())}
      onKeyDown={ignoreHeldEnter}
    >
      {children}
    </button>
  );
}

export function ignoreHeldEnter(event: KeyboardEvent): void {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

interface ActionButtonProps extends Omit<ButtonProps, "onPress"> {
  readonly act: () => Promise<unknown>;
}

/** Acts at once, and shows why that failed. What cannot be undone takes a `Confirm`. */
export function ActionButton({ act, ...button }: ActionButtonProps) {
  const { run, error } = useAction();
  return (
    <>
      <Button {...button} onPress={() => run(() => act().then(noteChange))} />
      <Alert error={error} />
    </>
  );
}
