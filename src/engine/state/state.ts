import { Planner } from "../../core/queue/planner.ts";
import { Timeline } from "../../core/timeline/timeline.ts";
import { Allocations } from "../cluster/allocations.ts";
import { Nodes } from "../cluster/nodes.ts";
import { ResourceClaims } from "../cluster/resource-claims.ts";
import { Journal } from "../effects/journal.ts";
import { Agenda } from "../group/agenda.ts";
import { Dependants } from "../group/dependants.ts";
import type { Group } from "../group/group.ts";
import { Groups } from "../group/groups.ts";
import type { RunTimes } from "../group/run-times.ts";
import { StartRanges } from "../group/start-ranges.ts";
import { LeaseAudit } from "../pools/lease-audit.ts";
import { Leases } from "../pools/leases.ts";
import { Pools } from "../pools/pools.ts";
import type { RequeueCause, Stored } from "../ports/records.ts";
import type { Settings } from "../ports/settings.ts";
import { StandbyAllowance } from "../reservations/allowance.ts";
import { Holds } from "../reservations/holds.ts";
import { Orders } from "../reservations/orders.ts";
import { PlannedReservations } from "../reservations/planned.ts";
import { Reservations } from "../reservations/reservations.ts";
import { Tenants } from "../tenants/tenants.ts";
import { Line } from "./line.ts";

/** All that the engine has in memory. It is dropped whole after a failed commit. A function picks the parts that it uses. */
export class State {
  /** The time of the cycle under way. */
  now = 0;
  /** Set while the news of a time is taken in for which Berth was down, paused or cut off: when that began. */
  blindSince: number | undefined;
  /** Set from a restart until the planner has its reservations back. No pod may start meanwhile. */
  restoring = false;
  readonly settings: Settings;
  readonly runTimes: RunTimes;
  /** Told of a fault that has been kept from the rest of the state. */
  readonly onFault: (error: unknown) => void;
  readonly journal = new Journal();
  readonly agenda: Agenda = new Agenda((id) => this.groups.byId.get(id));
  readonly startRanges = new StartRanges();
  readonly groups: Groups;
  readonly dependants: Dependants;
  readonly line: Line;
  readonly timeline: Timeline;
  readonly planner: Planner;
  readonly nodes: Nodes;
  readonly allocations: Allocations;
  readonly resourceClaims: ResourceClaims;
  readonly reservations: Reservations;
  readonly planned: PlannedReservations;
  readonly holds: Holds;
  readonly orders: Orders;
  readonly allowance: StandbyAllowance;
  readonly pools: Pools;
  readonly leases: Leases;
  readonly leaseAudit: LeaseAudit;
  readonly tenants: Tenants;
  /** Started groups that are requeued unless the next pass makes them whole. */
  readonly incomplete = new Map<Group, RequeueCause>();

  constructor(settings: Settings, stored: Stored, runTimes: RunTimes, onFault: (error: unknown) => void) {
    const { journal } = this;
    const timeline = new Timeline(settings.layout);
    this.settings = settings;
    this.runTimes = runTimes;
    this.onFault = onFault;
    this.timeline = timeline;
    this.planner = new Planner(timeline, settings.policy, settings.autoscaling !== undefined);
    this.groups = new Groups(stored, journal, this.agenda);
    this.dependants = new Dependants(this.groups, this.agenda, journal);
    this.line = new Line(this.planner, timeline.mix);
    this.nodes = new Nodes(timeline, journal, stored.exclusions);
    this.allocations = new Allocations(timeline, settings.assumedMs);
    this.resourceClaims = new ResourceClaims(this.allocations, this.groups);
    this.reservations = new Reservations(timeline, journal);
    this.planned = new PlannedReservations(this.planner, journal);
    this.holds = new Holds(this.reservations, timeline, this.planner.matcher);
    this.orders = new Orders(timeline.graph, this.reservations, journal);
    this.allowance = new StandbyAllowance(settings.standby, timeline.graph);
    this.pools = new Pools(settings.pools, timeline, this.nodes, journal, stored.sightings);
    this.leases = new Leases(this.pools, this.allocations, journal);
    this.leaseAudit = new LeaseAudit(this.pools.all(), journal);
    this.tenants = new Tenants(settings.sharing, stored.usage, this);
  }
}

/** The parts of the state that a function uses, and the time. */
export type Uses<Part extends keyof State> = Pick<State, Part | "now">;
