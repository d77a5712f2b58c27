import { createHash } from "node:crypto";
import { SECOND } from "../core/base/duration.ts";

export const ANSWER_TTL_MS = 10 * SECOND;
export const MAX_ANSWERS = 4096;

/** Remembers answers briefly, under a hash of the question, which may hold a token. */
export class AnswerCache<T> {
  readonly #entries = new Map<string, { answer: Promise<T>; expiresAt: number }>();

  /** Those who ask together share one answer. A failure is not remembered. */
  get(question: unknown, ask: () => Promise<T>): Promise<T> {
    const key = createHash("sha256").update(JSON.stringify(question)).digest("base64");
    const now = performance.now();
    // All live equally long, so the map's order is that of expiry.
    for (const [oldest, { expiresAt }] of this.#entries) {
      if (expiresAt > now && this.#entries.size <= MAX_ANSWERS) break;
      this.#entries.delete(oldest);
    }
    const known = this.#entries.get(key);
    if (known) return known.answer;

    const answer = ask();
    this.#entries.set(key, { answer, expiresAt: now + ANSWER_TTL_MS });
    answer.catch(() => this.#entries.delete(key));
    return answer;
  }
}
