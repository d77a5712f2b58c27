import type { Answer, Call } from "../../test/support/json-server.ts";

/** A provider, written from the protocol's description. Its book is the truth about leases. */
export class LicenceDesk {
  /** The group that has each, by id. */
  readonly leases = new Map<string, string>();
  /** Every group that has had one. */
  readonly served = new Set<string>();
  readonly #released = new Set<string>();
  readonly #total: number;

  constructor(total: number) {
    this.#total = total;
  }

  readonly answer = ({ method, path, body }: Call<{ group: string }>): Answer => {
    if (method === "GET") return [200, { total: this.#total, inUse: this.leases.size }];
    const id = path.replace("/leases/", "");
    if (method === "DELETE") {
      this.#released.add(id);
      return [this.leases.delete(id) ? 204 : 404];
    }
    if (this.#released.has(id) || (!this.leases.has(id) && this.leases.size >= this.#total)) return [409, {}];
    this.leases.set(id, body.group);
    this.served.add(body.group);
    return [200, {}];
  };
}
