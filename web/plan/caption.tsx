import { SECOND } from "../../src/core/base/duration.ts";
import type { Tone } from "../ui/badge.tsx";
import { count } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { relative } from "../ui/when.tsx";
import { type Bar, isPool, type Look, type Row } from "./rows.ts";

const LOOKS: Record<Look, readonly [Tone, string]> = {
  allocation: ["running", "Running"],
  reservation: ["reserved", "Reserved"],
  standby: ["standby", "Standby"],
  hold: ["held", "Held"],
  maintenance: ["bad", "Maintenance"],
  foreign: ["idle", "Others"],
};

export function Legend() {
  return (
    <ul class="legend kinds">
      {Object.values(LOOKS).map(([tone, label]) => (
        <li key={label} class={tone}>
          {label}
        </li>
      ))}
    </ul>
  );
}

interface CaptionProps {
  readonly row: Row;
  readonly bar: Bar | undefined;
  /** In seconds after the plan was made. */
  readonly now: number;
}

/** What is pointed at, in words. */
export function Caption({ row: { node, bars }, bar, now }: CaptionProps) {
  if (!bar) {
    return (
      <>
        <strong>{node.name}</strong> {node.state}, {count(bars.length, "booking")}
      </>
    );
  }
  const { owner, look, pods, amounts, start, end, assumed } = bar;
  const from = relative((start - now) * SECOND);
  const until = end === Infinity ? "no end" : `ends ${relative((end - now) * SECOND, true)}`;
  const times = `${start > now ? "starts" : "started"} ${from}, ${until}${assumed ? " (assumed)" : ""}`;
  if (look === "maintenance") {
    return (
      <>
        <strong>Maintenance</strong> {node.name} · {times}
      </>
    );
  }
  const state =
    owner?.[2] === "pod" ? "Another scheduler's" : LOOKS[look === "foreign" ? "allocation" : look][1];
  const parts = [
    pods === 0 ? "A claim that no pod uses" : state,
    isPool(node) || pods === 0 ? node.name : `${count(pods, "pod")} on ${node.name}`,
    amountsText(amounts),
    times,
  ];
  return (
    <>
      <strong>{owner ? `${owner[0]}/${owner[1]}` : "Not shown to you"}</strong>{" "}
      {parts.filter(Boolean).join(" · ")}
    </>
  );
}
