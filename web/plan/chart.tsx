import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Plan } from "../../src/api/capacity-schemas.ts";
import type { Maintenance } from "../../src/api/steering-schemas.ts";
import { abbreviationAmong } from "../../src/core/base/abbreviate.ts";
import { SECOND } from "../../src/core/base/duration.ts";
import { useCell } from "../data/cell.ts";
import { clock } from "../data/clock.ts";
import { count } from "../ui/format.ts";
import { theme } from "../ui/theme.tsx";
import { relative } from "../ui/when.tsx";
import { Caption, Legend } from "./caption.tsx";
import { barAt, type Cursor, moved, pageOf } from "./cursor.ts";
import { Frame, HEAD_HEIGHT, rowHeightFor } from "./frame.ts";
import { paint } from "./paint.ts";
import { readPalette } from "./palette.ts";
import { isPool, layOut, type PlanNode, type Row } from "./rows.ts";
import { totalsOf } from "./totals.ts";

interface ChartProps {
  readonly plan: Plan;
  readonly nodes: readonly PlanNode[];
  readonly resource: string;
  /** In seconds. */
  readonly span: number;
  /** Those that the viewer may list, the soonest first. */
  readonly maintenances: readonly Maintenance[];
}

/** One canvas the size of the view, over which the rows scroll. Only those in view are laid out and drawn. */
export function Chart({ plan, nodes, resource, span, maintenances }: ChartProps) {
  const view = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(view);
  const [scrolled, setScrolled] = useState(0);
  const [cursor, setCursor] = useState<Cursor>();
  const scheme = useCell(theme);
  const time = useCell(clock);
  const now = Math.max(0, time - Date.parse(plan.at)) / SECOND;

  const palette = useMemo(() => canvas.current && readPalette(canvas.current), [scheme, width > 0]);
  const totals = useMemo(() => totalsOf(plan, nodes, resource), [plan, nodes, resource]);
  const machines = useMemo(() => nodes.filter((node) => !isPool(node)).length, [nodes]);
  const abbreviate = useMemo(() => abbreviationAmong(plan.nodes.map(({ name }) => name)), [plan]);
  const rowAt = useMemo(() => {
    const rows: Row[] = [];
    return (index: number): Row => (rows[index] ??= layOut(plan, nodes[index]!, resource));
  }, [plan, nodes, resource]);

  const frame = new Frame(width, now, span);
  const rowHeight = rowHeightFor(nodes.length);
  const choose = (at: Cursor | undefined) =>
    at && nodes[at.row] && { row: rowAt(at.row), bar: rowAt(at.row).bars[at.bar] };
  const chosen = choose(cursor);

  useLayoutEffect(() => {
    if (!palette) return;
    const rows: [Row, number][] = [];
    for (let index = Math.max(0, Math.floor(scrolled / rowHeight) - 1); index < nodes.length; index++) {
      const top = Math.round(HEAD_HEIGHT + index * rowHeight - scrolled);
      if (top > height) break;
      rows.push([rowAt(index), top]);
    }
    const pen = canvas.current!.getContext("2d")!;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    paint(pen, {
      frame,
      height,
      palette,
      totals,
      totalsLabel: count(machines, "node"),
      later: laterText(maintenances, time, span),
      abbreviate,
      rowHeight,
      rows,
      chosen,
    });
  });

  const pointedAt = ({ offsetX, offsetY }: MouseEvent): Cursor | undefined => {
    const y = offsetY - HEAD_HEIGHT + scrolled;
    const row = Math.floor(y / rowHeight);
    if (offsetY < HEAD_HEIGHT || !nodes[row]) return undefined;
    return { row, bar: barAt(rowAt(row), frame, rowHeight, offsetX, y % rowHeight) };
  };
  const onScroll = (): void => {
    const top = view.current!.scrollTop;
    setScrolled(top);
    const inView = ({ row }: Cursor): boolean =>
      top < (row + 1) * rowHeight && row * rowHeight < top + height - HEAD_HEIGHT;
    setCursor((at) => (at && inView(at) ? at : undefined));
  };
  const open = (at: Cursor | undefined): void => {
    const page = pageOf(choose(at)?.bar);
    if (page) location.hash = page;
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") open(cursor);
    if (event.key === "Escape") setCursor(undefined);
    const next = moved(cursor, event.key, nodes.length, chosen?.row.bars.length ?? 0);
    if (!next) return;
    event.preventDefault();
    setCursor(next);
    const top = next.row * rowHeight;
    view.current!.scrollTop = Math.min(top, Math.max(scrolled, top + rowHeight + HEAD_HEIGHT - height));
  };

  const fullHeight = HEAD_HEIGHT + nodes.length * rowHeight;
  return (
    <>
      <div
        ref={view}
        class="chart"
        role="application"
        aria-label="Nodes against time. Arrow keys move among nodes and bookings, and Enter opens one."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the arrow keys
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={onKeyDown}
        onBlur={() => setCursor(undefined)}
      >
        <div style={{ height: `${fullHeight}px` }}>
          <canvas
            ref={canvas}
            width={Math.round(width * devicePixelRatio)}
            height={Math.round(height * devicePixelRatio)}
            style={{ width: `${width}px`, height: `${height}px`, cursor: pageOf(chosen?.bar) && "pointer" }}
            onMouseMove={(event) => setCursor(pointedAt(event))}
            onMouseLeave={() => setCursor(undefined)}
            onClick={(event) => open(pointedAt(event))}
          />
        </div>
      </div>
      <footer>
        <p class="caption">
          {chosen ? (
            <Caption {...chosen} now={now} maintenances={maintenances} />
          ) : (
            "Point at a booking, or use the arrow keys. A faded end is a guess."
          )}
        </p>
        {/* As of the plan's time, or a screen reader would say it again every second. */}
        <p class="unseen" role="status">
          {chosen && <Caption {...chosen} now={0} maintenances={maintenances} />}
        </p>
        <Legend />
      </footer>
    </>
  );
}

function laterText(maintenances: readonly Maintenance[], time: number, span: number): string | undefined {
  const [first, ...rest] = maintenances.filter(({ from }) => Date.parse(from) >= time + span * SECOND);
  const more = rest.length > 0 ? `, and ${rest.length} more` : "";
  return first && `${first.id} ${relative(Date.parse(first.from) - time)}, by ${first.by}${more}`;
}

function useSize(ref: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current!;
    const measure = (): void => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref]);
  return size;
}
