import type { ComponentChildren } from "preact";
import type { Reading } from "../data/reading.ts";
import { sentence } from "./format.ts";

export function Empty({
  title,
  children,
}: {
  readonly title: string;
  readonly children?: ComponentChildren;
}) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Alert({ error }: { readonly error: Error | undefined }) {
  if (!error) return null;
  return (
    <p class="alert" role="alert">
      {sentence(error.message)}
    </p>
  );
}

interface LoadedProps<T> {
  readonly reading: Reading<T>;
  /** What to try if it is forbidden. */
  readonly advice?: string;
  readonly children: (data: T) => ComponentChildren;
}

/** The data once it is there, and otherwise why it is not. */
export function Loaded<T>({ reading: { data, error }, advice, children }: LoadedProps<T>) {
  if (data !== undefined) {
    return (
      <>
        {error && (
          <p class="stale" role="status">
            Out of date: {error.message}. Trying again.
          </p>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) return <div class="empty loading">Loading…</div>;
  if (error.status === 403) {
    return (
      <Empty title="You may not see this">
        {error.message}. {advice}
      </Empty>
    );
  }
  return (
    <Empty title={error.status === 404 ? "Not found" : "Cannot load this"}>{sentence(error.message)}</Empty>
  );
}
