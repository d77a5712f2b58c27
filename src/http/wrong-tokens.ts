import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { formatDuration, SECOND } from "../core/base/duration.ts";
import { bearerIn } from "./bearer.ts";
import { Problem } from "./problem.ts";

export const MOST_WRONG = 100;
const WINDOW_MS = 10 * SECOND;
/** A quarter of the connections to the API server. The rest are kept for tokens that are known. */
export const MOST_AT_ONCE = 16;
const MOST_KNOWN = 10_000;

interface Request {
  readonly headers: IncomingHttpHeaders;
  readonly socket: { readonly remoteAddress?: string };
}

/**
 * Bounds the reviews that wrong tokens cost. Only a review can tell a wrong token, and callers share addresses,
 * as behind a proxy. So the limit is only for tokens that have nothing to speak for them: one that was accepted
 * before, or that `isSigned` vouches for, is always reviewed.
 */
export class WrongTokenLimit {
  readonly #isSigned: (token: string) => Promise<boolean>;
  /** The hashes of accepted tokens, with the most recently used last. */
  readonly #known = new Set<string>();
  /** The connections that have carried a wrong token. They count apart, and so cannot use up the others' share. */
  readonly #suspects = new WeakSet<object>();
  readonly #wrongBySource = new Map<string, number>();
  #windowEndsAt = 0;
  #underWay = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(isSigned: (token: string) => Promise<boolean> = async () => false) {
    this.#isSigned = isSigned;
  }

  /** Runs `identify`, which rejects with a 401 for a wrong token, unless the request is over the limit. */
  async guard(request: Request, identify: () => Promise<string>): Promise<string> {
    const token = bearerIn(request.headers);
    if (!token) return identify();
    const hash = createHash("sha256").update(token).digest("base64");
    const review = () => this.#review(request, hash, identify);
    if (this.#known.has(hash)) return review();

    const crowded = this.#underWay >= MOST_AT_ONCE || this.#isOver(request);
    if (crowded && (await this.#isSigned(token))) return review();
    await this.#takeTurn(request);
    return review().finally(() => this.#endTurn());
  }

  async #review(request: Request, hash: string, identify: () => Promise<string>): Promise<string> {
    try {
      const caller = await identify();
      this.#remember(hash);
      return caller;
    } catch (error) {
      if (error instanceof Problem && error.status === 401) {
        const source = this.#sourceOf(request);
        this.#wrongBySource.set(source, this.#wrongFrom(source) + 1);
        this.#suspects.add(request.socket);
        this.#known.delete(hash);
      }
      throw error;
    }
  }

  /** The limit is looked at again after a wait, since those ahead may have used it up. */
  async #takeTurn(request: Request): Promise<void> {
    if (this.#isOver(request)) throw this.#refusal();
    if (this.#underWay < MOST_AT_ONCE) return void this.#underWay++;
    await new Promise<void>((resolve) => this.#waiting.push(resolve));
    if (!this.#isOver(request)) return;
    this.#endTurn();
    throw this.#refusal();
  }

  #endTurn(): void {
    const next = this.#waiting.shift();
    if (next) next();
    else this.#underWay--;
  }

  #remember(hash: string): void {
    this.#known.delete(hash);
    this.#known.add(hash);
    const [oldest = hash] = this.#known;
    if (this.#known.size > MOST_KNOWN) this.#known.delete(oldest);
  }

  #isOver(request: Request): boolean {
    return this.#wrongFrom(this.#sourceOf(request)) >= MOST_WRONG;
  }

  #sourceOf({ socket }: Request): string {
    return `${socket.remoteAddress} ${this.#suspects.has(socket)}`;
  }

  #wrongFrom(source: string): number {
    if (performance.now() >= this.#windowEndsAt) {
      this.#windowEndsAt = performance.now() + WINDOW_MS;
      this.#wrongBySource.clear();
    }
    return this.#wrongBySource.get(source) ?? 0;
  }

  #refusal(): Problem {
    const detail = `over ${MOST_WRONG} wrong tokens came from your address in ${formatDuration(WINDOW_MS)}; try again later`;
    return new Problem(429, detail, { retryAfterMs: this.#windowEndsAt - performance.now() });
  }
}
