import { existsSync, openSync, readSync, writeSync } from "node:fs";

// Loaded into `berth serve` with --import. On SIGUSR2 it prints the CPU and the longest stall since the last time.

const TICK_MS = 5;
/** Its second figure is how long this thread has waited for a core, in nanoseconds. */
const SCHEDSTAT = "/proc/thread-self/schedstat";

const schedstat = existsSync(SCHEDSTAT) ? openSync(SCHEDSTAT, "r") : undefined;
const text = Buffer.alloc(100);

/** A clock that stands while other processes keep this thread from a core, where the system says. */
function ownTimeMs(): number {
  const figures =
    schedstat === undefined ? "" : text.toString("latin1", 0, readSync(schedstat, text, { position: 0 }));
  return performance.now() - Number(figures.split(" ")[1] ?? 0) / 1e6;
}

/** Nothing until it listens, since nobody can wait for it before. */
let tickedAt: number | undefined;
let stallMs = 0;
let cpu = process.cpuUsage();
let reports = 0;

function tick(): void {
  if (tickedAt === undefined && !process.getActiveResourcesInfo().includes("TCPServerWrap")) return;
  const now = ownTimeMs();
  stallMs = Math.max(stallMs, now - (tickedAt ?? now));
  tickedAt = now;
}

setInterval(tick, TICK_MS).unref();
process.on("SIGUSR2", () => {
  tick();
  const { user, system } = process.cpuUsage(cpu);
  writeSync(2, `\ncost ${reports++} ${JSON.stringify({ cpuMs: (user + system) / 1000, stallMs })}\n`);
  cpu = process.cpuUsage();
  stallMs = 0;
});
