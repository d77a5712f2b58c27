import { Planner } from "../core/queue/planner.ts";
import { Timeline } from "../core/timeline/timeline.ts";
import { Agenda } from "./agenda.ts";
import { Allocations } from "./allocations.ts";
import type { Grounds, Group } from "./group.ts";
import { Groups } from "./groups.ts";
import { Holds } from "./holds/holds.ts";
import { Journal } from "./journal.ts";
import { Line } from "./line.ts";
import { Nodes } from "./nodes.ts";
import { Leases } from "./outside/leases.ts";
import { Pools } from "./outside/pools.ts";
import type { Stored } from "./ports/records.ts";
import type { Settings } from "./ports/settings.ts";
import type { RunTimes } from "./run-times.ts";
import { Allowance } from "./standby/allowance.ts";
import { Orders } from "./steering/orders.ts";
import { Tenants } from "./tenants/tenants.ts";

/** All that the engine has in memory. It is dropped whole after a failed commit. */
export class State {
  /** The time of the cycle under way. */
  now = 0;
  readonly settings: Settings;
  readonly runTimes: RunTimes;
  readonly timeline: Timeline;
  readonly planner: Planner;
  readonly allocations: Allocations;
  readonly nodes: Nodes;
  readonly pools: Pools;
  readonly leases: Leases;
  readonly holds: Holds;
  readonly tenants: Tenants;
  readonly orders: Orders;
  readonly groups: Groups;
  readonly line: Line;
  readonly allowance: Allowance;
  readonly agenda = new Agenda();
  readonly journal = new Journal();
  /** Started groups that are undone unless the next pass makes them whole. */
  readonly lastChances = new Map<Group, Grounds>();

  constructor(settings: Settings, stored: Stored, runTimes: RunTimes) {
    this.runTimes = runTimes;
    this.settings = settings;
    this.timeline = new Timeline(settings.layout);
    this.planner = new Planner(this.timeline, settings.policy, settings.autoscaling !== undefined);
    this.allocations = new Allocations(this.timeline, settings.assumedMs);
    this.nodes = new Nodes(this.timeline);
    this.pools = new Pools(settings.pools, this.timeline, this.journal);
    this.leases = new Leases(this.pools, this.allocations, this.journal);
    this.tenants = new Tenants(settings.sharing, stored.usage, this.timeline.graph, this.journal);
    this.orders = new Orders(this.timeline, this.journal);
    this.holds = new Holds(this.timeline, this.planner.matcher, this.tenants, this.journal);
    this.groups = new Groups(stored, this.journal);
    this.line = new Line(this.planner);
    this.allowance = new Allowance(settings.standby, this.timeline.graph);
  }
}
