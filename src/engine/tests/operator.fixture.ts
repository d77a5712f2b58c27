import { ms } from "./stage.fixture.ts";

/**
 * Plays an operator whose workload has several pod sets. A set is `{name, count, role}` with what a `PodSetSpec` may
 * say, and also: `runs`, how long its pods run; `made`, a role for the pods if that differs from the template;
 * `stalls`, if they are never made; and `replicas`, how many it has now.
 */
export class Operator {
  /** What Berth has done to it, in order. */
  readonly edits = [];
  readonly #stage;
  readonly #sets;
  readonly #marks;
  readonly #fields;
  #state;
  #made = 0;

  constructor(
    stage,
    name,
    sets,
    { limit = undefined, ownLimit = false, priority = 0, marks = {}, autostart = false, ...traits } = {},
  ) {
    this.#stage = stage;
    this.name = name;
    this.uid = `operator-${name}`;
    this.asks = autostart;
    this.#sets = sets.map((set) => ({ replicas: set.count, ...set, pods: new Set(), done: 0 }));
    this.#marks = { group: name, implicit: true, topology: {}, preemptible: false, preempts: true, ...marks };
    this.#fields = { priority, timeLimitMs: limit && ms(limit), ownLimit };
    this.#state = { createdAt: stage.clock.now(), suspended: autostart, autostart, ...traits };
    stage.cluster.controllers.set(this.uid, this);
    const watching = new AbortController().signal;
    void stage.cluster.watch(
      ({ type }) => type === "pod" && stage.clock.at(stage.clock.now(), () => this.#sync()),
      watching,
    );
  }

  static async submit(stage, name, sets, options?) {
    const operator = new Operator(stage, name, sets, options);
    await operator.change({});
    return operator;
  }

  get suspended() {
    return this.#state.suspended;
  }

  async change(state) {
    this.#set(state);
    await this.#stage.pass();
  }

  /** The nodes of one set's bound pods. */
  where(name) {
    return this.#podsOf(this.#sets.find((set) => set.name === name))
      .flatMap(({ node }) => node ?? [])
      .sort();
  }

  async scale(name, replicas) {
    const set = this.#sets.find((some) => some.name === name);
    set.replicas = replicas;
    for (const uid of [...set.pods].slice(0, Math.max(0, set.pods.size - replicas)))
      this.#stage.cluster.stop(uid, "deleted");
    await this.change({});
  }

  /** Changes what one set's spec says. */
  async amend(name, spec) {
    Object.assign(
      this.#sets.find((set) => set.name === name),
      spec,
    );
    await this.change({});
  }

  /** Has the workload and its pods read differently, as a new release may. */
  remark(marks) {
    Object.assign(this.#marks, marks);
    for (const { uid, marks: old } of this.#sets.flatMap((set) => this.#podsOf(set)))
      this.#stage.cluster.update(uid, { marks: { ...old, ...marks } });
    this.#report();
  }

  async lose(name) {
    this.#stage.cluster.stop([...this.#sets.find((set) => set.name === name).pods][0], "deleted");
    await this.#stage.pass();
  }

  async delete() {
    this.#state.gone = true;
    this.#stage.cluster.removeWorkload(this.uid);
    this.#stopPods();
    await this.#stage.pass();
  }

  interrupt() {
    if (this.#state.revivedBy === "nothing") return false;
    this.edits.push("suspend");
    this.#set({ suspended: true, [this.asks ? "autostart" : "resumable"]: true });
    return true;
  }

  liftInterruption() {
    if (!this.#state.autostart && !this.#state.resumable) return;
    this.edits.push("resume");
    for (const set of this.#sets) set.lost = false;
    this.#set({ suspended: false, autostart: false, resumable: false });
  }

  fail() {
    this.edits.push("end");
    this.#set({ suspended: true, autostart: false, resumable: false });
  }

  spare() {}

  #set(state) {
    Object.assign(this.#state, state);
    this.#report();
    if (this.#state.suspended) this.#stopPods();
    this.#sync();
  }

  #stopPods() {
    for (const { pods } of this.#sets) for (const uid of [...pods]) this.#stage.cluster.stop(uid, "deleted");
  }

  #podsOf({ pods }) {
    return [...pods].flatMap((uid) => this.#stage.cluster.pods.get(uid)?.pod ?? []);
  }

  #sync() {
    const { gone, suspended, outcome } = this.#state;
    if (gone || suspended || outcome) return;
    for (const [i, set] of this.#sets.entries()) {
      const { late, stages: [from] = [0] } = set;
      const before = this.#sets.slice(0, i);
      if (
        set.stalls ||
        (set.vital && set.lost) ||
        before.some((some) => some.stages?.[1] < from && some.done < some.count)
      )
        continue;
      const hasGot = (some) =>
        this.#podsOf(some).every((pod) =>
          late.after === "placed" ? pod.node : pod.started && !pod.unhealthy,
        );
      const isDue = () => !late || set.pods.size < late.first || [...before, set].every(hasGot);
      while (set.pods.size + set.done < set.replicas && isDue()) this.#makePod(set);
    }
  }

  #makePod(set) {
    const pod = this.#podOf(set, `${this.name}-${set.name}-${this.#made++}`, set.made ?? set.role);
    set.pods.add(pod.uid);
    const observe = (seen, what) => {
      this.#stage.log.push({
        at: this.#stage.clock.now(),
        what,
        group: this.name,
        pod: seen.name,
        node: seen.node,
      });
      if (what === "bound") return;
      set.pods.delete(pod.uid);
      set.lost = true;
      if (what !== "succeeded") return;
      set.done++;
      this.#set({ outcome: this.#sets.at(-1).done === this.#sets.at(-1).count ? "Succeeded" : undefined });
    };
    this.#stage.cluster.create(pod, { runMs: set.runs ? ms(set.runs) : Infinity, stopMs: 0, observe });
  }

  #podOf({ name: podSet }, uid, role) {
    const marks = { ...this.#marks, workload: { uid: this.uid, key: `Run/${this.name}`, podSet } };
    const basics = { namespace: "default", labels: {}, phase: "live", started: false, fixed: false };
    return {
      ...basics,
      ...this.#fields,
      uid,
      name: uid || podSet,
      role,
      marks,
      createdAt: this.#stage.clock.now(),
    };
  }

  #report() {
    if (this.#state.gone) return;
    const podSets = this.#sets.map((set) => {
      const { name, count, most, late, stages, vital, role, done, foreign, waves = false } = set;
      const placeholder = this.#podOf(set, "", role);
      return {
        name,
        count,
        most,
        late,
        stages,
        vital,
        spent: done,
        waves,
        placeholder,
        marks: foreign ? undefined : placeholder.marks,
      };
    });
    const identity = { uid: this.uid, namespace: "default", key: `Run/${this.name}` };
    this.#stage.cluster.setWorkload({ ...identity, ...this.#state, podSets, begun: this.#made > 0 });
  }
}
