import type { IncomingHttpHeaders } from "node:http";
import { bearerIn } from "../../http/bearer.ts";
import { Problem } from "../../http/problem.ts";
import { WrongTokenLimit } from "../../http/wrong-tokens.ts";
import type { Hub } from "../hub.ts";
import type { TokenRecord } from "../records.ts";
import { hasHash, hashOf, holderOf } from "../secrets.ts";

interface Request {
  readonly headers: IncomingHttpHeaders;
  readonly params: unknown;
  readonly socket: { readonly remoteAddress?: string };
}

type Caller =
  | { readonly role: "admin" }
  | { readonly role: "cluster"; readonly name: string }
  | { readonly role: "submitter"; readonly token: TokenRecord };

/** Who may do what. Each check throws a `Problem` unless the request's bearer token passes it. */
export class Callers {
  readonly #hub: Hub;
  readonly #adminHash: string;
  /** The secrets that the hub has made cannot be guessed, so they are never limited. A person chose the admin's. */
  readonly #wrongTokens = new WrongTokenLimit(async (secret) => this.#holderOf(secret) !== undefined);

  constructor(hub: Hub, adminSecret: string) {
    this.#hub = hub;
    this.#adminHash = hashOf(adminSecret);
  }

  anyone({ headers }: Request): Caller {
    const secret = bearerIn(headers);
    if (!secret) throw new Problem(401, "a bearer token is needed");
    if (hasHash(secret, this.#adminHash)) return { role: "admin" };
    const holder = this.#holderOf(secret);
    if (!holder) throw new Problem(401, "the hub does not accept this token");
    return holder;
  }

  #holderOf(secret: string): Caller | undefined {
    // A standby can refuse this much by itself, and leaves the rest to the leader.
    const { role, name } = holderOf(secret) ?? {};
    if (name === undefined) return undefined;
    const { clusters, tokens } = this.#hub.dispatcher;
    const token = role === "cluster" ? undefined : tokens.get(name);
    const hash = (role === "cluster" ? clusters.get(name) : token)?.secretHash;
    if (!hash || !hasHash(secret, hash)) return undefined;
    return token ? { role: "submitter", token } : { role: "cluster", name };
  }

  /** A request's first check, within the limit on wrong tokens. The name is unique among all three kinds of caller. */
  identify(request: Request): Promise<string> {
    return this.#wrongTokens.guard(request, async () => this.#nameOf(request));
  }

  #nameOf(request: Request): string {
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
  only(who: "admin" | "cluster" | "submitter"): (request: Request) => Promise<void> {
    return async (request) => {
      this[who](request);
    };
  }
}
