import type { Maintenance } from "../../src/api/steering-schemas.ts";
import { SECOND } from "../../src/core/base/duration.ts";
import type { Tone } from "../ui/badge.tsx";
import { count, nodesText } from "../ui/format.ts";
import { amountsText } from "../ui/resources.ts";
import { relative } from "../ui/when.tsx";
import { type Bar, isMaintenance, isPool, type Look, type Row, stateOf } from "./rows.ts";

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
  readonly maintenances: readonly Maintenance[];
}

/** What is pointed at, in words. */
export function Caption({ row, bar, now, maintenances }: CaptionProps) {
  const [title, ...parts] = bar ? describeBar(row, bar, now, maintenances) : describeNode(row);
  return (
    <>
      <strong>{title}</strong> {parts.filter(Boolean).join(" · ")}
    </>
  );
}

type Parts = (string | false | undefined)[];

function describeNode({ node, amounts, bars }: Row): Parts {
  return [
    node.name,
    `${stateOf(node)}, ${count(bars.length, "booking")}`,
    amountsText(amounts),
    ...Object.values(node.models ?? {}),
    node.flavor && `flavor ${node.flavor}`,
  ];
}

function describeBar(
  { node, bars }: Row,
  bar: Bar,
  now: number,
  maintenances: readonly Maintenance[],
): Parts {
  const { owner, look, pods, amounts, start, end, assumed } = bar;
  const from = relative((start - now) * SECOND);
  const until = end === Infinity ? "no end" : `ends ${relative((end - now) * SECOND, true)}`;
  const times = `${start > now ? "starts" : "started"} ${from}, ${until}${assumed ? " (assumed)" : ""}`;
  const crossing = bars.filter(
    (it) => isMaintenance(it) !== isMaintenance(bar) && it.start < end && start < it.end,
  );
  const crossed = crossing.length > 0 && nodesText([...new Set(crossing.map(nameOf))]);
  if (isMaintenance(bar)) {
    const booked = maintenances.find(({ id }) => id === owner?.[1]);
    const title = `Maintenance ${owner?.[1] ?? ""}`.trim();
    return [title, node.name, times, booked && `booked by ${booked.by}`, crossed && `over ${crossed}`];
  }
  const state =
    owner?.[2] === "pod" ? "Another scheduler's" : LOOKS[look === "foreign" ? "allocation" : look][1];
  return [
    owner ? nameOf(bar) : "Not shown to you",
    pods === 0 ? "A claim that no pod uses" : state,
    isPool(node) || pods === 0 ? node.name : `${count(pods, "pod")} on ${node.name}`,
    amountsText(amounts),
    times,
    crossed && `runs into ${crossed}`,
  ];
}

function nameOf(bar: Bar): string {
  const { owner } = bar;
  if (isMaintenance(bar)) return owner ? `maintenance ${owner[1]}` : "a maintenance";
  return owner ? `${owner[0]}/${owner[1]}` : "others' work";
}
