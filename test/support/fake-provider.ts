import { type Answer, type Call, serveJson } from "./json-server.ts";

/** The provider protocol over one seat, with faults that a test switches on. */
export class FakeProvider {
  readonly leases = new Set<string>();
  /** Every id that it was asked for, in order. */
  readonly asked: string[] = [];
  readonly lost: string[] = [];
  /** `mute` grants a lease, but never says so. */
  manner: "willing" | "refusing" | "mute" = "willing";

  listen() {
    return serveJson((call) => this.#answer(call));
  }

  loseAll(): void {
    this.lost.push(...this.leases);
    this.leases.clear();
  }

  #answer({ method, path }: Call<unknown>): Answer {
    // It does not list its leases, which a provider need not.
    if (path === "/leases") return [404];
    if (method === "GET") return [200, { total: 1, inUse: this.leases.size, lost: this.lost }];
    const id = path.replace("/leases/", "");
    if (method === "DELETE") return [this.leases.delete(id) ? 204 : 404];
    this.asked.push(id);
    const full = this.leases.size > 0 && !this.leases.has(id);
    if (this.manner === "refusing" || full) return [409, { detail: "no seats" }];
    this.leases.add(id);
    return this.manner === "mute" ? undefined : [200, { attributes: { seat: 7 } }];
  }
}
