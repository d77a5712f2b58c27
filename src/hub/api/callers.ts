import type { IncomingHttpHeaders } from "node:http";
import { Problem } from "../../http/problem.ts";
import type { Hub } from "../hub.ts";
import type { TokenRecord } from "../records.ts";
import { hasHash, hashOf, holderOf } from "../secrets.ts";

interface Request {
  readonly headers: IncomingHttpHeaders;
  readonly params: unknown;
}

type Caller =
  | { readonly role: "admin" }
  | { readonly role: "cluster"; readonly name: string }
  | { readonly role: "submitter"; readonly token: TokenRecord };

/** Who may do what. Each check throws a `Problem` unless the request's bearer token passes it. */
export class Callers {
  readonly #hub: Hub;
  readonly #adminHash: string;

  constructor(hub: Hub, adminSecret: string) {
    this.#hub = hub;
    this.#adminHash = hashOf(adminSecret);
  }

  anyone({ headers }: Request): Caller {
    const secret = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
    if (!secret) throw new Problem(401, "a bearer token is needed");
    if (hasHash(secret, this.#adminHash)) return { role: "admin" };
    const { role, name = "" } = holderOf(secret) ?? {};
    const { clusters, tokens } = this.#hub.dispatcher;
    const token = role === "cluster" ? undefined : tokens.get(name);
    const hash = (role === "cluster" ? clusters.get(name) : token)?.secretHash;
    if (!hash || !hasHash(secret, hash)) throw new Problem(401, "the hub does not accept this token");
    return token ? { role: "submitter", token } : { role: "cluster", name };
  }

  /** Unique among all three kinds of caller. */
  nameOf(request: Request): string {
    const caller = this.anyone(request);
    if (caller.role === "admin") return caller.role;
    return `${caller.role} ${caller.role === "cluster" ? caller.name : caller.token.name}`;
  }

  admin(request: Request): void {
    if (this.anyone(request).role !== "admin") throw new Problem(403, "this needs the hub's admin secret");
  }

  /** The one that is named in the path. */
  cluster(request: Request): void {
    const caller = this.anyone(request);
    if (caller.role !== "cluster" || caller.name !== (request.params as { name: string }).name)
      throw new Problem(403, "this needs that cluster's own secret");
  }

  /** Returns nothing for the admin, who is bound to no token's jobs or namespaces. */
  submitter(request: Request): TokenRecord | undefined {
    const caller = this.anyone(request);
    if (caller.role === "cluster") throw new Problem(403, "this needs a submit token, or the admin secret");
    return caller.role === "submitter" ? caller.token : undefined;
  }

  /** A hook that turns others away before their body is read. */
  only(who: "anyone" | "admin" | "cluster" | "submitter"): (request: Request) => Promise<void> {
    return async (request) => {
      this[who](request);
    };
  }
}
