import type { Usage } from "../usage.ts";
import { html, type Markup } from "./markup.ts";

const STEPS = 300;
const HEIGHT = 100;
/** Where the scale may end, in per cent, so that a nearly idle cluster is more than a flat line. */
const CEILINGS = [1, 2, 5, 10, 20, 50];

/** A chart for each run, on one scale, with a line for each resource. The labels are outside the SVG, which stretches. */
export function utilizationCharts(usages: readonly Usage[], endMs: number): Markup[] {
  const charts = usages.map((usage) =>
    usage.resources.map((name) => ({
      name,
      levels: usage.over(name, STEPS, endMs).map((held) => 100 * held),
    })),
  );
  const peak = Math.max(...charts.flat().map(({ levels }) => Math.max(...levels)));
  const ceiling = CEILINGS.find((level) => level >= peak) ?? 100;
  const ticks = [0, 50, 100].map(
    (top) => html`<span style="top:${top}%">${(ceiling * (100 - top)) / 100}%</span>`,
  );

  return charts.map((series) => {
    const legend = series.map(({ name }, index) => html`<li class="${classOf(index)}">${name}</li>`);
    const lines = series.map(({ levels }, index) =>
      line(
        levels.map((level) => level / ceiling),
        index,
      ),
    );
    return html`<div class="caption"><h4>Utilization</h4><ul class="legend">${legend}</ul></div>
<div class="chart usage"><div class="y">${ticks}</div><div class="plot">
<svg viewBox="0 0 ${STEPS} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="Utilization over time">
<path class="half" d="M0 ${HEIGHT / 2}H${STEPS}"/>${lines}</svg>
<div class="selection" hidden></div></div><div class="x"></div></div>`;
  });
}

function line(fractions: readonly number[], index: number): Markup {
  const points = fractions.map((part, step) => `${step + 0.5},${(HEIGHT * (1 - part)).toFixed(1)}`).join(" ");
  return html`<g class="${classOf(index)}">
<polygon points="0.5,${HEIGHT} ${points} ${STEPS - 0.5},${HEIGHT}"/><polyline points="${points}"/></g>`;
}

function classOf(index: number): string {
  return `series-${index % 4}`;
}
