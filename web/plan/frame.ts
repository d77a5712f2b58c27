import type { Plan } from "../../src/api/capacity-schemas.ts";

// Where things are in the picture. Times are in seconds after the plan was made, and lengths in CSS pixels.

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

export const SPANS = [
  ...[1, 2, 4, 8, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 4, 8, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 30].map((n) => n * DAY),
];
const TICKS = [5, 10, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, ...SPANS.slice(4)];
const TICK_GAP = 72;
/** The part of the width that shows the past. */
const PAST = 0.08;
const IN_VIEW = 0.9;
const TRIFLE = 1e-9;

export const AXIS_HEIGHT = 26;
export const TOTALS_HEIGHT = 44;
export const HEAD_HEIGHT = AXIS_HEIGHT + TOTALS_HEIGHT + 10;
export const ROW_GAP = 4;

export class Frame {
  readonly width: number;
  readonly left: number;
  readonly right: number;
  readonly now: number;
  readonly #span: number;

  constructor(width: number, now: number, span: number) {
    this.width = width;
    this.left = Math.min(200, Math.round(width * 0.33));
    this.right = width - 16;
    this.now = now;
    this.#span = span;
  }

  get #pixelsPerSecond(): number {
    return ((this.right - this.left) * (1 - PAST)) / this.#span;
  }

  /** Stops at the edges. */
  x(time: number): number {
    const x = this.right - (this.now + this.#span - time) * this.#pixelsPerSecond;
    return Math.round(Math.max(this.left, Math.min(this.right, x)));
  }

  /** Round durations from now. */
  ticks(): number[] {
    const step = TICKS.find((it) => it * this.#pixelsPerSecond >= TICK_GAP) ?? this.#span;
    return Array.from({ length: Math.ceil(this.#span / step) }, (_, i) => i * step);
  }
}

/** Few nodes get rows tall enough for a label on each bar. */
export function rowHeightFor(rows: number): number {
  return Math.max(22, Math.min(48, Math.floor(290 / rows)));
}

/** Shows the end of most of what is booked of the resource, so that a few long limits do not squeeze the rest. */
export function fittingSpan({ nodes, amounts }: Plan, resource: string): number {
  const ending = SPANS.map(() => 0);
  for (const { bookings } of nodes) {
    for (const [kind, , , index, start, end] of bookings) {
      // It takes whole nodes and may be weeks off, so it would outweigh all the work.
      if (kind === "maintenance") continue;
      // Of what is permanent only a start can be shown.
      const time = end ?? 2 * start;
      // What has none of the resource decides only if nothing has any.
      if (time > 0) ending[spanIndexFor(time)]! += amounts[index]![resource] || TRIFLE;
    }
  }
  let left = IN_VIEW * ending.reduce((sum, amount) => sum + amount);
  if (left === 0) return HOUR;
  return SPANS.find((_, index) => {
    left -= ending[index]!;
    return left <= 0;
  })!;
}

function spanIndexFor(time: number): number {
  return SPANS.findLastIndex((span, index) => span < time && index < SPANS.length - 1) + 1;
}
