// Draws the report's schedules in the browser, from the data that schedule-data.ts describes.
const data = JSON.parse(document.querySelector("#data").textContent);
const [picker, reset, tip, legend] = ["#resource", "#reset", "#tip", "#waits"].map((id) =>
  document.querySelector(id),
);
const runs = [...document.querySelectorAll(".run")];

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const TICKS = [1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR].concat(
  [1, 2, 5, 10, 30, 60, 180, 365, 3650, 36_500].map((days) => days * DAY),
);
const WAITS = [
  [MINUTE, "waited under 1m"],
  [HOUR, "under 1h"],
  [6 * HOUR, "under 6h"],
  [DAY, "under 1d"],
  [Infinity, "longer"],
];
const PREEMPTED = WAITS.length;

/** The nodes that have the chosen resource, each with its bars under every strategy. */
let rows;
/** Shared by all the charts: seconds across, rows down. */
let view;

function duration(seconds) {
  const whole = Math.round(seconds);
  const parts = [whole / DAY, (whole % DAY) / HOUR, (whole % HOUR) / MINUTE, whole % MINUTE].map(Math.floor);
  return parts.map((amount, i) => (amount ? amount + "dhms"[i] : "")).join("") || "0s";
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function layOut() {
  const column = 1 + picker.selectedIndex;
  const pods = data.nodes.map(() => runs.map(() => []));
  for (const [name, submitted, shapeIndex, ...staysByRun] of data.jobs) {
    const shape = data.shapes[shapeIndex];
    if (shape[column] === 0) continue;
    for (const [run, stays] of staysByRun.entries()) {
      for (const [attempt, [waited, ran, ...spans]] of stays.entries()) {
        const colour = attempt < stays.length - 1 ? PREEMPTED : WAITS.findIndex(([under]) => waited < under);
        const start = submitted + waited;
        const stay = { name, size: shape[0], amount: shape[column], waited, start, end: start + ran, colour };
        for (let i = 0; i < spans.length; i += 2)
          for (let node = spans[i]; node < spans[i] + spans[i + 1]; node++) pods[node][run].push(stay);
      }
    }
  }
  rows = data.nodes.flatMap((node, index) =>
    node[column]
      ? {
          name: node[0],
          label: data.labels[index],
          bars: pods[index].map((stays) => stack(stays, node[column])),
        }
      : [],
  );
  zoom();
}

/** Piles a node's pods up from its floor. A pod drops when one below it ends, so it may take several bars. */
function stack(stays, capacity) {
  const arriving = stays
    .filter(({ start, end }) => end > start)
    .sort((a, b) => b.start - a.start || a.end - b.end);
  const bars = [];
  let pile = [];
  while (arriving.length + pile.length > 0) {
    const now = Math.min(arriving.at(-1)?.start ?? Infinity, ...pile.map(({ stay }) => stay.end));
    pile = pile.filter(({ stay }) => stay.end > now);
    while (arriving.at(-1)?.start === now) pile.push({ stay: arriving.pop() });
    let below = 0;
    pile = pile.map((bar) => {
      const { stay } = bar;
      const low = below / capacity;
      below += stay.amount;
      if (bar.low === low) return bar;
      bar.to = now;
      bars.push({ stay, from: now, to: stay.end, low, high: below / capacity });
      return bars.at(-1);
    });
  }
  return bars;
}

function zoom(part) {
  view = part ?? { from: 0, to: data.end, first: 0, count: rows.length };
  reset.disabled = !part;
  draw();
}

function draw() {
  const colours = [...legend.children].map((item) => getComputedStyle(item, "::before").backgroundColor);
  for (const [run, section] of runs.entries()) {
    paint(section.querySelector("canvas"), run, colours);
    labelNodes(section.querySelector(".schedule .y"));
    labelTimes(section.querySelector(".schedule .x"), view.from, view.to);
    labelTimes(section.querySelector(".usage .x"), 0, data.end);
  }
  frameView();
}

/** Utilization always spans the whole run, and marks the part that the schedule shows. */
function frameView() {
  const edges = view.to - view.from < data.end && [view.from / data.end, view.to / data.end, 0, 1];
  for (const selection of document.querySelectorAll(".usage .selection")) frame(selection, edges);
}

function paint(canvas, run, colours) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  // Bars thinner than a pixel then add up to its colour, where painting over would leave it pale.
  context.globalCompositeOperation = "lighter";
  const perSecond = canvas.width / (view.to - view.from);
  const pitch = canvas.height / view.count;
  const rowHeight = pitch - (pitch > 8 ? devicePixelRatio : 0);
  for (const [index, { bars }] of rows.slice(view.first, view.first + view.count).entries()) {
    for (const { stay, from, to, low, high } of bars[run]) {
      if (to < view.from || from > view.to) continue;
      const [left, right] = [Math.max(from, view.from), Math.min(to, view.to)];
      const seam = to === stay.end && (stay.end - stay.start) * perSecond > 6 ? 1 : 0;
      const width = Math.max(0, (right - left) * perSecond - seam);
      context.fillStyle = colours[stay.colour];
      context.fillRect(
        (left - view.from) * perSecond,
        index * pitch + (1 - high) * rowHeight,
        width,
        (high - low) * rowHeight,
      );
    }
  }
}

function labelNodes(axis) {
  const every = Math.ceil(view.count / (axis.clientHeight / 22));
  const labels = [];
  for (let row = 0; row < view.count; row += every) {
    const { name, label } = rows[view.first + row];
    labels.push(
      element("span", { textContent: label, title: name, style: `top:${(100 * (row + 0.5)) / view.count}%` }),
    );
  }
  axis.replaceChildren(...labels);
}

function labelTimes(axis, from, to) {
  const step = TICKS.find((tick) => (tick / (to - from)) * axis.clientWidth >= 80) ?? Infinity;
  const labels = [];
  for (let time = Math.ceil(from / step) * step; time < to - step / 4; time += step)
    labels.push(
      element("span", { textContent: duration(time), style: `left:${(100 * (time - from)) / (to - from)}%` }),
    );
  axis.replaceChildren(...labels);
}

/** Edges are fractions of the plot. */
function frame(selection, edges) {
  selection.hidden = !edges;
  if (!edges) return;
  const [left, right, top, bottom] = edges;
  selection.style.inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${100 * edge}%`).join(" ");
}

function pointIn(plot, { clientX, clientY }) {
  const { left, top, width, height } = plot.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((part) => Math.min(1, Math.max(0, part)));
}

function onDrag(plot, select) {
  const selection = plot.querySelector(".selection");
  let anchor;
  const edgesTo = (event) => {
    const [x, y] = pointIn(plot, event);
    return [Math.min(anchor[0], x), Math.max(anchor[0], x), Math.min(anchor[1], y), Math.max(anchor[1], y)];
  };
  plot.addEventListener("pointerdown", (event) => {
    anchor = pointIn(plot, event);
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => anchor && frame(selection, edgesTo(event)));
  plot.addEventListener("pointerup", (event) => {
    const edges = anchor && edgesTo(event);
    if (edges && edges[1] - edges[0] > 0.004) select(edges);
  });
  plot.addEventListener("lostpointercapture", () => {
    anchor = undefined;
    frame(selection);
    frameView();
  });
}

function zoomWithin([left, right, top, bottom]) {
  const from = view.from + left * (view.to - view.from);
  const to = Math.max(from + 1, view.from + right * (view.to - view.from));
  // A level drag means a stretch of time, not the one node that it ran along.
  const [skipped, reached] =
    bottom - top < 0.08 ? [0, view.count] : [Math.floor(top * view.count), Math.ceil(bottom * view.count)];
  zoom({ from, to, first: view.first + skipped, count: reached - skipped });
}

function describe(plot, run, event) {
  const [x, y] = pointIn(plot, event);
  const time = view.from + x * (view.to - view.from);
  const row = rows[view.first + Math.floor(y * view.count)];
  const level = 1 - ((y * view.count) % 1);
  const bar = row?.bars[run].find(
    ({ from, to, low, high }) => from <= time && time < to && low < level && level <= high,
  );
  tip.hidden = !bar || event.buttons > 0;
  if (!bar) return;
  const { name, size, waited, start, end, colour } = bar.stay;
  tip.textContent = `${name}
${size === 1 ? "1 pod, on" : `${size} pods, this one on`} ${row.name}
Started at ${duration(start)}
Waited ${duration(waited)}
${colour === PREEMPTED ? "Preempted after" : "Ran for"} ${duration(end - start)}`;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

legend.append(
  ...WAITS.map(([, textContent], i) => element("li", { textContent, className: `wait-${i}` })),
  element("li", { textContent: "preempted", className: "preempted" }),
);
for (const [run, section] of runs.entries()) {
  const [schedule, usage] = section.querySelectorAll(".plot");
  onDrag(schedule, zoomWithin);
  onDrag(usage, ([left, right]) => zoom({ ...view, from: left * data.end, to: right * data.end }));
  schedule.addEventListener("pointermove", (event) => describe(schedule, run, event));
  schedule.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });
}
picker.addEventListener("change", layOut);
reset.addEventListener("click", () => zoom());
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
layOut();
