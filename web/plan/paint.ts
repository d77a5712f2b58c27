import type { Abbreviate } from "../../src/core/base/abbreviate.ts";
import { formatDuration, SECOND } from "../../src/core/base/duration.ts";
import { isDevice } from "../../src/core/model/amounts.ts";
import { count } from "../ui/format.ts";
import { amountText, resourceLabel } from "../ui/resources.ts";
import { AXIS_HEIGHT, type Frame, HEAD_HEIGHT, ROW_GAP, TOTALS_HEIGHT } from "./frame.ts";
import type { Palette } from "./palette.ts";
import { type Bar, isMaintenance, isPool, LOOKS, type Look, type Row, stateOf } from "./rows.ts";
import type { Totals } from "./totals.ts";

export interface Scene {
  readonly frame: Frame;
  readonly height: number;
  readonly palette: Palette;
  readonly totals: Totals;
  readonly totalsLabel: string;
  /** Names the first maintenance that is beyond the span. */
  readonly later: string | undefined;
  readonly abbreviate: Abbreviate;
  readonly rowHeight: number;
  /** Only those in view, each with its top. */
  readonly rows: readonly (readonly [Row, number])[];
  readonly chosen: { readonly row: Row; readonly bar: Bar | undefined } | undefined;
}

type Pen = CanvasRenderingContext2D;

const MARGIN = 16;
const LABEL_HEIGHT = 13;
const LABEL_ROOM = 40;
const NOTE_ROOM = 70;
/** What is only planned is drawn as an outline, so the kinds differ by more than colour. */
const DASHES: Partial<Record<Look, number[]>> = { reservation: [], standby: [4, 3], maintenance: [1, 2] };

export function paint(pen: Pen, scene: Scene): void {
  const { frame, palette, height } = scene;
  pen.textBaseline = "middle";
  fill(pen, palette.card, 0, 0, frame.width, height);
  for (const [row, top] of scene.rows) paintRow(pen, scene, row, top);
  fill(pen, palette.card, 0, 0, frame.width, HEAD_HEIGHT - ROW_GAP);
  paintTotals(pen, scene);
  paintAxis(pen, scene);
  if (scene.later) {
    tag(pen, palette, scene.later, frame.left, frame.right, AXIS_HEIGHT + TOTALS_HEIGHT / 2);
    arrow(pen, palette.bad, frame.right, AXIS_HEIGHT + TOTALS_HEIGHT / 2);
  }
}

/** At least wide enough to see and to point at. A maintenance beyond the span has a marker in the margin. */
export function extent(frame: Frame, bar: Bar): [number, number] | undefined {
  const [from, to] = [frame.x(bar.start), frame.x(bar.end)];
  if (isMaintenance(bar) && from === frame.right) return [frame.right, frame.width];
  return to > frame.left && from < frame.right ? [from, Math.max(to, from + 3)] : undefined;
}

function paintAxis(pen: Pen, { frame, palette, height }: Scene): void {
  pen.textAlign = "center";
  for (const tick of frame.ticks()) {
    const x = frame.x(frame.now + tick);
    pen.globalAlpha = tick ? 0.07 : 0.8;
    fill(pen, palette.text, x, AXIS_HEIGHT - 4, 1, height - AXIS_HEIGHT);
    pen.globalAlpha = 1;
    pen.font = `${tick ? 400 : 600} 11px ${palette.font}`;
    pen.fillStyle = tick ? palette.quiet : palette.text;
    pen.fillText(tick ? `+${formatDuration(tick * SECOND, 2)}` : "now", x, AXIS_HEIGHT / 2);
  }
  pen.textAlign = "left";
}

function paintTotals(pen: Pen, { frame, palette, totals, totalsLabel }: Scene): void {
  const { resource, capacity, steps } = totals;
  const bottom = AXIS_HEIGHT + TOTALS_HEIGHT;
  pen.font = `600 12px ${palette.font}`;
  const size = sizeText(resource, capacity);
  write(pen, palette.text, totalsLabel, MARGIN, AXIS_HEIGHT + 14, frame.left - MARGIN);
  pen.font = `11px ${palette.font}`;
  write(pen, palette.quiet, size, MARGIN, AXIS_HEIGHT + 31, frame.left - MARGIN);
  fill(pen, palette.plot, frame.left, AXIS_HEIGHT, frame.right - frame.left, TOTALS_HEIGHT);

  for (const [index, [time, sums]] of steps.entries()) {
    const [from, to] = [frame.x(time), frame.x(steps[index + 1]?.[0] ?? Infinity)];
    if (from === to) continue;
    let below = 0;
    for (const [i, look] of LOOKS.entries()) {
      const part = Math.min(TOTALS_HEIGHT - below, (sums[i]! / capacity) * TOTALS_HEIGHT);
      pen.globalAlpha = DASHES[look] ? 0.45 : 0.85;
      below += part;
      fill(pen, palette.looks[look], from, bottom - below, to - from, part);
    }
  }
  pen.globalAlpha = 1;
}

function paintRow(pen: Pen, scene: Scene, row: Row, top: number): void {
  const { frame, palette, rowHeight, chosen } = scene;
  const height = rowHeight - ROW_GAP;
  const middle = top + height / 2;
  if (chosen?.row === row) fill(pen, palette.line, 0, top - ROW_GAP / 2, frame.width, rowHeight);
  fill(pen, palette.plot, frame.left, top, frame.right - frame.left, height);

  paintName(pen, scene, row, middle);

  pen.font = `500 11px ${palette.font}`;
  for (const bar of row.bars) if (!isMaintenance(bar)) paintBar(pen, scene, bar, top, height);
  for (const bar of row.bars) if (isMaintenance(bar)) paintMaintenance(pen, scene, bar, top, height);
}

function paintName(pen: Pen, { frame, palette, totals, abbreviate }: Scene, row: Row, middle: number): void {
  const { node, resource, capacity } = row;
  const ready = node.state === "ready";
  const faulty = !ready && !isPool(node);
  pen.font = `11px ${palette.font}`;
  // A DeviceClass has a long name, which the top row or the pool's own name already gives.
  const size = sizeText(resource, capacity);
  const isPlain =
    isDevice(resource) &&
    pen.measureText(size).width > NOTE_ROOM &&
    (resource === totals.resource || isPool(node));
  const note = ready ? (isPlain ? count(capacity, isPool(node) ? "unit" : "device") : size) : stateOf(node);
  const noteWidth = frame.left > 150 ? Math.min(NOTE_ROOM, Math.ceil(pen.measureText(note).width)) : 0;
  write(pen, faulty ? palette.bad : palette.quiet, note, frame.left - noteWidth - 10, middle, noteWidth);

  pen.font = `${isPool(node) ? "italic " : ""}12px ${palette.font}`;
  const room = frame.left - MARGIN - (noteWidth > 0 ? noteWidth + 16 : 4);
  const name = isPool(node)
    ? node.name.slice("pool/".length)
    : abbreviate(node.name, (text) => pen.measureText(text).width <= room);
  write(pen, faulty ? palette.bad : palette.text, name, MARGIN, middle, room);
}

/** It only tints the work under it, and has its label at the other end, so that both can be read. */
function paintMaintenance(
  pen: Pen,
  { frame, palette, chosen }: Scene,
  bar: Bar,
  top: number,
  height: number,
): void {
  const [from, to] = extent(frame, bar) ?? [];
  if (from === undefined || to === undefined) return;
  const colour = bar === chosen?.bar ? palette.text : palette.bad;
  const middle = top + height / 2;
  if (from === frame.right) {
    arrow(pen, colour, from, middle);
    return;
  }
  pen.globalAlpha = 0.2;
  fill(pen, palette.bad, from, top, to - from, height);
  pen.globalAlpha = 1;
  pen.setLineDash(DASHES.maintenance!);
  pen.strokeStyle = colour;
  pen.strokeRect(from + 0.5, top + 0.5, to - from - 1, height - 1);
  tag(pen, palette, bar.owner?.[1] ?? "maintenance", from, to, middle);
}

/** A label on a ground of its own, at the right of the room that it has. */
function tag(pen: Pen, palette: Palette, text: string, from: number, to: number, middle: number): void {
  pen.font = `500 11px ${palette.font}`;
  const width = Math.min(Math.ceil(pen.measureText(text).width), to - from - 12);
  if (width < LABEL_ROOM) return;
  fill(pen, palette.card, to - width - 9, middle - 7, width + 6, 14);
  write(pen, palette.bad, text, to - width - 6, middle + 0.5, width);
}

function arrow(pen: Pen, colour: string, x: number, y: number): void {
  pen.fillStyle = colour;
  pen.fill(new Path2D(`M${x + 4} ${y - 6}l8 6l-8 6z`));
}

function paintBar(pen: Pen, { frame, palette, chosen }: Scene, bar: Bar, top: number, height: number): void {
  const edges = extent(frame, bar);
  if (!edges) return;
  const [from, to] = edges;
  const colour = palette.looks[bar.look];
  const dashes = DASHES[bar.look];
  const label = bar.owner?.[1];
  const kin = bar === chosen?.bar || (bar.owner !== undefined && bar.owner === chosen?.bar?.owner);
  const dimmed = chosen?.bar !== undefined && !kin;
  const strength = dimmed ? 0.35 : 1;

  for (const [upper, lower] of bar.strips) {
    const y = Math.round(top + upper * height);
    const thickness = Math.round(top + lower * height) - y;
    const drawn = Math.max(1, thickness > 2 ? thickness - 1 : thickness);
    pen.beginPath();
    const inset = dashes ? 0.5 : 0;
    pen.roundRect(from + inset, y + inset, to - from - 1 - 2 * inset, drawn - 2 * inset, drawn > 6 ? 3 : 0);
    if (dashes) {
      // It may lie over running work, which must show through without hiding its label.
      pen.globalAlpha = 0.6;
      pen.fillStyle = palette.card;
      pen.fill();
    }
    pen.fillStyle = bar.assumed && to < frame.right ? fading(pen, colour, from, to) : colour;
    pen.globalAlpha = strength * (dashes ? 0.2 : 1);
    pen.fill();
    pen.globalAlpha = strength;
    if (dashes || bar === chosen?.bar) {
      pen.setLineDash(dashes ?? []);
      pen.strokeStyle = bar === chosen?.bar ? palette.text : colour;
      pen.stroke();
    }
    if (label && drawn >= LABEL_HEIGHT) {
      // Clear of the line that marks the present.
      const present = frame.x(frame.now);
      const x = Math.max(from, present < to - LABEL_ROOM ? present : from) + 5;
      const ink = dashes || dimmed ? palette.text : palette.onSolid;
      pen.globalAlpha = dimmed ? 0.7 : 1;
      write(pen, ink, label, x, y + drawn / 2 + 0.5, to - x - 4);
    }
  }
  pen.globalAlpha = 1;
}

function sizeText(resource: string, capacity: number): string {
  const amount = amountText(resource, capacity);
  return resource === "memory" ? amount : `${amount} ${resourceLabel(resource)}`;
}

/** An end that is a guess has no hard edge. */
function fading(pen: Pen, colour: string, from: number, to: number): CanvasGradient {
  const gradient = pen.createLinearGradient(Math.max((from + to) / 2, to - 80), 0, to, 0);
  gradient.addColorStop(0, colour);
  gradient.addColorStop(1, colour.replace(")", ", 0.1)"));
  return gradient;
}

function fill(pen: Pen, colour: string, x: number, y: number, width: number, height: number): void {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

function write(pen: Pen, colour: string, text: string, x: number, y: number, room: number): void {
  const width = pen.measureText(text).width;
  pen.fillStyle = colour;
  pen.fillText(width > room ? cut(text, Math.floor((text.length * room) / width) - 2) : text, x, y, room);
}

/** Keeps both ends where there is room, since names tend to differ in their last letters. */
function cut(text: string, letters: number): string {
  if (letters < 3) return "";
  const last = letters < 10 ? 0 : Math.floor(letters / 2);
  return `${text.slice(0, letters - last)}…${text.slice(text.length - last)}`;
}
