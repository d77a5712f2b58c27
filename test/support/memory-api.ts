import type { AddressInfo } from "node:net";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { type Access, openAccess } from "../../src/api/access.ts";
import { createApi } from "../../src/api/server.ts";
import type { Grant } from "../../src/engine/ports/outside.ts";
import type { GroupRecord, HistoryEntry } from "../../src/engine/ports/records.ts";
import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import type { Archive } from "../../src/engine/ports/store.ts";
import type {
  GroupView,
  MemberView,
  PoolReport,
  PoolView,
  Queue,
  Update,
} from "../../src/engine/ports/view.ts";
import { type GroupPicker, isInLine } from "../../src/engine/ports/view.ts";
import { Scheduler } from "../../src/engine/scheduler.ts";
import { group } from "../store/records.ts";

export function view(id: number, fields: Partial<GroupView> = {}): GroupView {
  return { ...group(id), state: "queued", size: 2, pods: 2, wait: undefined, estimate: undefined, ...fields };
}

export function poolView(name: string, fields: Partial<PoolView> = {}): PoolView {
  const figures = { headroom: 0, total: 4, booked: 0, outside: 0, free: 4 };
  return {
    name,
    type: name,
    kind: "fixed",
    attributes: {},
    ...figures,
    reportedAt: undefined,
    state: "usable",
    problem: undefined,
    ...fields,
  };
}

class MemoryQueue implements Queue {
  ready = true;
  line: GroupView[] = [];
  readonly membersOf = new Map<number, MemberView[]>();
  readonly grantsOf = new Map<number, Grant[]>();
  poolViews: PoolView[] = [];
  readonly reports = new Map<string, PoolReport>();
  readonly listeners = new Set<(update: Update) => void>();

  *list(picks: GroupPicker = () => true) {
    const positions = new Map(this.line.filter(isInLine).map(({ id }, i) => [id, i + 1]));
    yield;
    return { groups: this.line.filter(picks), positions };
  }
  members = (groupId: number) => this.membersOf.get(groupId) ?? [];
  grants = (groupId: number) => this.grantsOf.get(groupId) ?? [];
  pools = () => this.poolViews;
  committed = async () => {};

  push(pool: string, report: PoolReport) {
    const newer = report.sequence > (this.reports.get(pool)?.sequence ?? -1);
    if (newer) this.reports.set(pool, report);
    return newer;
  }

  report: Queue["report"] = async () => undefined;

  subscribe(listener: (update: Update) => void) {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  publish(groups: GroupView[]): void {
    for (const listener of this.listeners) listener({ groups, history: [], holds: [] });
  }
}

class MemoryArchive implements Archive {
  /** The latest to end first. */
  groups: GroupRecord[] = [];
  entries: HistoryEntry[] = [];

  async ended(filter: Parameters<Archive["ended"]>[0]) {
    const { limit, after, knownAs, tenants, since = -Infinity, ...fields } = filter;
    const wanted = Object.entries(fields).filter(([, value]) => value !== undefined);
    return this.groups
      .filter((group) => wanted.every(([key, value]) => Reflect.get(group, key) === value))
      .filter(({ name, workloads }) => !knownAs || name === knownAs || `Job/${knownAs}` in workloads)
      .filter(({ tenant = "" }) => !tenants || tenants.includes(tenant))
      .filter(({ endedAt, id }) => !after || (endedAt! - after.endedAt || id - after.id) < 0)
      .filter(({ endedAt }) => endedAt! >= since)
      .slice(0, limit);
  }

  history = async (id: number) => this.entries.filter(({ groupId }) => groupId === id);
  mentions = async () => [];
  prune = async () => {};
}

/** The real API over a queue and an archive that the test fills. It is closed when the test ends. */
export function memoryApi(access: Access = openAccess("127.0.0.1")) {
  const queue = new MemoryQueue();
  const archive = new MemoryArchive();
  const database = { open: true };
  const log = pino({ level: "silent" });
  // One that never runs, and so is never ready. `engineApi` has one that does.
  const { capacity, steering } = new Scheduler(DEFAULT_SETTINGS);
  const tenants = () => [];
  const app = createApi({
    queue,
    capacity,
    steering: { ...steering, orders: async () => [] },
    tenants,
    archive: () => (database.open ? archive : undefined),
    access,
    log,
  });
  onTestFinished(() => app.close());
  const listen = async () => {
    await app.listen({ host: "127.0.0.1", port: 0 });
    return `http://127.0.0.1:${(app.server.address() as AddressInfo).port}`;
  };
  return { app, queue, capacity, tenants, archive, database, listen };
}
