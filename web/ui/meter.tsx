import type { Tone } from "./badge.tsx";

export interface Part {
  readonly label: string;
  readonly tone: Tone;
  readonly value: number;
  readonly text: string;
}

/** What is left of the total is free. */
export function Meter({ total, parts }: { readonly total: number; readonly parts: readonly Part[] }) {
  const shown = parts.filter(({ value }) => value > 0);
  return (
    <>
      <div class="meter" aria-hidden="true">
        {shown.map(({ label, tone, value }) => (
          <span key={label} class={tone} style={{ width: `${100 * Math.min(1, value / total)}%` }} />
        ))}
      </div>
      <ul class="legend">
        {shown.map(({ label, tone, text }) => (
          <li key={label} class={tone}>
            {text} {label}
          </li>
        ))}
      </ul>
    </>
  );
}
