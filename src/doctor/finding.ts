/** What one check has to say. */
export type Finding =
  | { readonly result: "ok" | "skipped" | "warning"; readonly message: string }
  | { readonly result: "failed"; readonly message: string; readonly mend: string };

export function ok(message: string): Finding {
  return { result: "ok", message };
}

export function skipped(message: string): Finding {
  return { result: "skipped", message };
}

export function warning(message: string): Finding {
  return { result: "warning", message };
}

export function failed(message: string, mend: string): Finding {
  return { result: "failed", message, mend };
}
