import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { noteChange } from "../data/changes.ts";
import { Button, type ButtonLook } from "./button.tsx";
import { Form } from "./form.tsx";

interface ConfirmProps {
  /** Of the button that opens the dialog. */
  readonly label: string;
  readonly title: string;
  /** Of the button that acts, such as "Release the hold". */
  readonly confirm: string;
  readonly look?: ButtonLook;
  readonly act: () => Promise<unknown>;
  /** What will happen, and any `Field`s. */
  readonly children: ComponentChildren;
}

/** A button that asks before it acts. The dialog stays open to show a refusal. */
export function Confirm({ label, ...question }: ConfirmProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button onPress={() => setOpen(true)}>{label}</Button>
      {open && <Dialog {...question} onClose={() => setOpen(false)} />}
    </>
  );
}

interface DialogProps extends Omit<ConfirmProps, "label"> {
  readonly onClose: () => void;
}

function Dialog({ title, confirm, look = "primary", act, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const close = (): void => dialog.current?.close();
  // The first button takes the focus, so a stray Enter changes nothing.
  const buttons = (
    <>
      <Button onPress={close}>Close</Button>
      <Button look={look}>{confirm}</Button>
    </>
  );
  return (
    <dialog ref={dialog} class="card" aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
      </header>
      <Form submit={() => act().then(noteChange).then(close)} buttons={buttons}>
        <div class="body stack">{children}</div>
      </Form>
    </dialog>
  );
}
