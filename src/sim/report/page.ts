import { readFile } from "node:fs/promises";
import { SECOND } from "../../core/base/duration.ts";
import { html, Markup } from "./markup.ts";
import type { Report, Run } from "./report.ts";
import { type ScheduleData, scheduleData } from "./schedule-data.ts";
import { count, duration, percent, ratio, type Section, summarize } from "./summary.ts";
import { utilizationCharts } from "./utilization-chart.ts";

const NO_REQUESTS =
  "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/** The report as one HTML file that needs nothing else. */
export async function renderPage(report: Report): Promise<string> {
  const { title, runs } = report;
  const { setting, sections, notes } = summarize(report);
  const usages = runs.map(({ usage }) => usage);
  // One time axis for all, so that the strategies can be compared by eye.
  const endMs = Math.max(SECOND, ...usages.map(({ endMs }) => endMs));
  const data = scheduleData(report, endMs);
  const utilizations = utilizationCharts(usages, endMs);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${NO_REQUESTS}">
<link rel="icon" href="data:,">
<title>${title} · Berth simulation</title>
<style>${await asset("page.css")}</style>
</head>
<body>
<header><p class="product">Berth simulation</p><h1>${title}</h1><p>${setting}</p></header>
<main>
<div class="cards">${runs.map(headline)}</div>
${controls(report, data)}
${runs.map((run, index) => charts(run, utilizations[index]!))}
<h2>Figures</h2>
<div class="tables">${sections.map((section) => table(section, runs))}</div>
<ul class="notes">${notes.map((note) => html`<li>${note}</li>`)}</ul>
</main>
<div id="tip" hidden></div>
<script id="data" type="application/json">${new Markup(JSON.stringify(data).replaceAll("<", "\\u003c"))}</script>
<script type="module">${await asset("schedule.js")}</script>
</body>
</html>
`.text;
}

async function asset(name: string): Promise<Markup> {
  return new Markup(await readFile(new URL(`assets/${name}`, import.meta.url), "utf8"));
}

function headline({ strategy, figures }: Run): Markup {
  return html`<section class="card"><h3>${strategy}</h3><dl>
<div><dt>Mean wait</dt><dd>${duration(figures.meanWaitSeconds)}</dd></div>
<div><dt>Mean slowdown</dt><dd>${ratio(figures.meanBoundedSlowdown)}</dd></div>
<div><dt>Utilization</dt><dd>${percent(figures.utilization)}</dd></div>
</dl></section>`;
}

function controls({ workload, runs }: Report, { resources, nodes, jobs }: ScheduleData): Markup {
  const { figures } = runs[0];
  const busiest = resources.find((name) => figures.utilizationByResource[name] === figures.utilization);
  const options = resources.map(
    (name) => html`<option${name === busiest ? " selected" : ""}>${name}</option>`,
  );
  const idle = workload.nodes.length - nodes.length;
  return html`<h2>Schedule</h2>
<p class="hint">A row is a node, and a bar is a pod, as tall as its share of the node.
Point at a bar for its job, and drag to zoom.
${idle > 0 ? `Nodes that ran nothing (${count(idle)}) are not drawn.` : ""}
${jobs.length < workload.jobs.length ? `Only the first ${count(jobs.length)} jobs are drawn.` : ""}</p>
<noscript><p class="hint">The schedule needs JavaScript.</p></noscript>
<div class="controls">
<ul class="legend" id="waits"></ul>
<label>Share of <select id="resource">${options}</select></label>
<button id="reset" type="button" disabled>Zoom out</button>
</div>`;
}

function charts({ strategy }: Run, utilization: Markup): Markup {
  return html`<section class="card run"><h3>${strategy}</h3>
<div class="chart schedule"><div class="y"></div><div class="plot">
<canvas role="img" aria-label="Nodes against time"></canvas><div class="selection" hidden></div>
</div><div class="x"></div></div>
${utilization}
</section>`;
}

function table({ title, rows }: Section, runs: readonly Run[]): Markup {
  const row = ([label = "", ...cells]: readonly string[]): Markup =>
    html`<tr><th scope="row">${label}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  return html`<div class="card"><table>
<thead><tr><th>${title}</th>${runs.map(({ strategy }) => html`<th scope="col">${strategy}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody>
</table></div>`;
}
