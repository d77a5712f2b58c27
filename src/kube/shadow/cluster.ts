import type { Pod } from "../../core/model/specs.ts";
import type { Cluster, ClusterEvent, ClusterPod, WriteResult } from "../../engine/ports/cluster.ts";
import { LateClaims } from "./claims.ts";

type Report = (event: ClusterEvent) => void;
type PodEvent = Extract<ClusterEvent, { type: "pod" }>;

const done = async (): Promise<WriteResult> => ({ result: "done" });
const refused = async (): Promise<WriteResult> => ({ result: "refused", cause: "this is a shadow" });

/**
 * A real cluster that is watched and never touched. A binding counts as done, until the pod is seen on the node
 * that its real scheduler chose. A pod that Berth would remove goes on running, as another scheduler's.
 */
export class ShadowCluster implements Cluster {
  readonly bind = done;
  readonly announce = done;
  readonly ungate = done;
  readonly fence = done;
  readonly claim = done;
  readonly allocate: Cluster["allocate"] = async () => ({ result: "pretended" });
  readonly spare = done;
  readonly recount = done;
  readonly forceDelete = done;
  readonly resume = done;
  readonly suspend = refused;
  readonly end = refused;
  readonly #real: Pick<Cluster, "watch" | "blindSince">;
  #disown: (uid: string) => void = () => {};

  constructor(real: Pick<Cluster, "watch" | "blindSince">) {
    this.#real = real;
  }

  watch(report: Report, signal: AbortSignal): Promise<void> {
    const own = new Map<string, PodEvent>();
    const disowned = new Set<string>();
    const claims = new LateClaims(report);
    const pass = (event: ClusterEvent): void => {
      if (event.type === "resourceClaim") {
        claims.observe(event.uid, event.claim);
        return;
      }
      if (event.type === "podGone") {
        claims.setUnbound(event.uid, false);
        own.delete(event.uid);
        disowned.delete(event.uid);
      }
      const ours = event.type === "pod" && event.pod.marks;
      if (ours) claims.setUnbound(event.pod.uid, event.pod.node === undefined);
      if (ours && !disowned.has(event.pod.uid)) own.set(event.pod.uid, event);
      report(ours && disowned.has(event.pod.uid) ? { ...event, pod: asForeignPod(event.pod) } : event);
    };
    this.#disown = (uid) => {
      const last = own.get(uid);
      if (!last) return;
      pass({ type: "podGone", uid });
      disowned.add(uid);
      pass(last);
    };
    return this.#real.watch(pass, signal);
  }

  blindSince(): number | undefined {
    return this.#real.blindSince();
  }

  /** Left as it is, the pod would be expected to leave at any moment, and every estimate would count on that. */
  evict({ uid }: Pod): Promise<WriteResult> {
    this.#disown(uid);
    return done();
  }

  /** The pod is left to reach its time limit. */
  readonly notify = done;

  delete(pod: Pod): Promise<WriteResult> {
    return this.evict(pod);
  }
}

/** Only a limit that its kubelet enforces still holds. */
function asForeignPod(pod: ClusterPod): ClusterPod {
  return { ...pod, marks: undefined, timeLimitMs: pod.ownLimit ? pod.timeLimitMs : undefined };
}
