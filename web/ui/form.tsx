import { type ComponentChildren, createContext, type InputHTMLAttributes } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import { type Action, useAction } from "../data/action.ts";
import { type Faults, faultsOf, InputError } from "../data/request.ts";
import { ignoreHeldEnter } from "./button.tsx";
import { Alert } from "./states.tsx";

const FormFaults = createContext<Faults>({});

interface FormProps {
  readonly submit: () => Promise<unknown>;
  /** Forms that send each other's fields share one, so that each marks its own. */
  readonly action?: Action;
  readonly buttons: ComponentChildren;
  readonly children: ComponentChildren;
}

/** Submits once at a time. A fault shows under its field, or else above the buttons, until the next edit. */
export function Form({ submit, action, buttons, children }: FormProps) {
  const own = useAction();
  const { run, busy, error, forgetError } = action ?? own;
  const form = useRef<HTMLFormElement>(null);
  const thrown = useRef<unknown>(undefined);
  const faults = faultsOf(error);
  const fields = Object.keys(faults).map((name) => document.getElementsByName(name)[0]);
  const marked = fields.length > 0 && fields.every(Boolean);
  useLayoutEffect(() => fields[0]?.focus(), [error]);

  const attempt = async (): Promise<void> => {
    try {
      checkFields(form.current!);
      await submit();
    } catch (error) {
      thrown.current = error;
      throw error;
    }
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    run(attempt);
  };
  return (
    <form ref={form} noValidate aria-busy={busy} onSubmit={onSubmit} onInput={forgetError}>
      <FormFaults.Provider value={faults}>{children}</FormFaults.Provider>
      {thrown.current === error && !marked && <Alert error={error} />}
      <footer class="start">{buttons}</footer>
    </form>
  );
}

/** What only the browser knows, such as that half of a date is typed. */
function checkFields(form: HTMLFormElement): void {
  const faults = Array.from(form.querySelectorAll<HTMLInputElement>("input:invalid"), (input) => [
    input.name,
    input.validity.badInput || input.validity.valueMissing ? "must be filled in" : input.validationMessage,
  ]);
  if (faults.length > 0) throw new InputError(Object.fromEntries(faults));
}

interface FieldProps extends Pick<InputHTMLAttributes, "placeholder" | "required" | "inputMode"> {
  readonly label: string;
  /** Its path in the request's body, such as `shapes/0/name`, by which the server names a fault. */
  readonly name: string;
  readonly value: string;
  readonly onEdit: (value: string) => void;
  readonly type?: "datetime-local";
  readonly size?: "short" | "long";
}

/** Goes inside a `Form`. */
export function Field({ label, onEdit, size, type, ...input }: FieldProps) {
  const fault = useContext(FormFaults)[input.name];
  const id = useId();
  return (
    <div class={`field ${size ?? ""}`}>
      <label for={id}>{label}</label>
      <input
        {...input}
        type={type as "text"}
        id={id}
        autocomplete="off"
        spellcheck={false}
        aria-invalid={fault !== undefined}
        aria-describedby={fault && `${id}-fault`}
        onInput={({ currentTarget }) => onEdit(currentTarget.value)}
        onKeyDown={ignoreHeldEnter}
      />
      {fault && (
        <p class="fault" id={`${id}-fault`} role="alert">
          {/^[a-z]/.test(fault) ? `${label} ${fault}.` : `${label}: ${fault}`}
        </p>
      )}
    </div>
  );
}

/** What a `datetime-local` field holds, for a request. The server refuses what is not a time. */
export function instantOf(local: string): string | undefined {
  return local ? (new Date(local).toJSON() ?? local) : undefined;
}
