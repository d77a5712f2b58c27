export type Tone = "running" | "reserved" | "standby" | "held" | "good" | "bad" | "idle";

export function Badge({ tone, children }: { readonly tone: Tone; readonly children: string }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}
