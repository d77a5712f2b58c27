import { useState } from "preact/hooks";

interface Action {
  readonly busy: boolean;
  readonly error: Error | undefined;
  /** Does nothing while an earlier one is under way, so a double click takes one hold. */
  run(act: () => Promise<unknown>): void;
}

/** Something that the viewer asked for, which may fail. */
export function useAction(): Action {
  const [{ busy, error }, set] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const run: Action["run"] = (act) => {
    if (busy) return;
    set({ busy: true });
    act().then(
      () => set({ busy: false }),
      (error: Error) => set({ busy: false, error }),
    );
  };
  return { busy, error, run };
}
