import { useRef, useState } from "preact/hooks";

export interface Action {
  readonly busy: boolean;
  readonly error: Error | undefined;
  /** Does nothing while an earlier one is under way. */
  run(act: () => Promise<unknown>): void;
  forgetError(): void;
}

/** Something that the viewer asked for, which may fail. */
export function useAction(): Action {
  const [{ busy, error }, set] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  // State changes only at the next render, and a second press can come before that.
  const underWay = useRef(false);
  const settle = (error?: Error): void => {
    underWay.current = false;
    set({ busy: false, error });
  };
  return {
    busy,
    error,
    run(act) {
      if (underWay.current) return;
      underWay.current = true;
      set({ busy: true });
      Promise.resolve()
        .then(act)
        .then(() => settle(), settle);
    },
    forgetError: () => error && set({ busy: underWay.current }),
  };
}
