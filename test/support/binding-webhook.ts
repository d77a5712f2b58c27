import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { certificate, type Exchange, serve } from "../../src/kube/client/loopback.fixture.ts";
import { PODS, type useSite } from "./site.ts";
import { waitFor } from "./wait-for.ts";

type Site = ReturnType<typeof useSite>;

interface Review {
  request: { uid: string; name: string; dryRun?: boolean };
}

/** An admission webhook that keeps chosen bindings inside the API server: sent, but not yet applied. */
export class BindingWebhook {
  /** Says, by the pod's name, whether to hold its binding. */
  holds: (pod: string) => boolean = () => false;
  /** The same, for those that it does not hold. */
  denies: (pod: string) => boolean = () => false;
  readonly #held: { pod: string; answer(allowed: boolean): void }[] = [];
  #reached = false;

  /** For the present test. Resolves once the API server consults it. @param more other writes to hold, by their objects' names */
  static async install(site: Site, ...more: object[]): Promise<BindingWebhook> {
    const webhook = new BindingWebhook();
    const tls = certificate("webhook");
    const { url } = await serve({ tls, handle: (exchange) => void webhook.#review(exchange) });
    await site.createForTest({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "hold-bindings" },
      webhooks: [
        {
          name: "hold.example.com",
          clientConfig: { url, caBundle: btoa(tls.cert) },
          rules: [BINDINGS, ...more],
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          timeoutSeconds: 30,
        },
      ],
    });
    onTestFinished(() => webhook.release());
    await waitFor("the webhook to be consulted", () =>
      tryBinding(site, "probe").then(() => webhook.#reached),
    );
    return webhook;
  }

  /** Waits until this many bindings are held, and returns their pods' names. */
  holding(count: number): Promise<string[]> {
    return waitFor(`${count} bindings to be held`, () => this.#held.map(({ pod }) => pod), {
      until: (pods) => pods.length >= count,
    });
  }

  /** Lets the held bindings go on, and holds no more. */
  release(): void {
    this.#answerAll(true);
  }

  /** Makes sure that the held bindings never land, and holds no more. */
  refuse(): void {
    this.#answerAll(false);
  }

  #answerAll(allowed: boolean): void {
    this.holds = () => false;
    for (const { answer } of this.#held.splice(0)) answer(allowed);
  }

  async #review(exchange: Exchange): Promise<void> {
    const review = (await json(exchange.request).catch(() => undefined)) as Review | undefined;
    if (!review) return;
    const { uid, name, dryRun } = review.request;
    const answer = (allowed: boolean) =>
      exchange.reply(200, { ...review, response: { uid, allowed } }, { "content-type": "application/json" });
    this.#reached = true;
    if (!dryRun && this.holds(name)) this.#held.push({ pod: name, answer });
    else answer(!this.denies(name));
  }
}

export const BINDINGS = {
  apiGroups: [""],
  apiVersions: ["v1"],
  operations: ["CREATE"],
  resources: ["pods/binding"],
};

/** Puts a binding through admission without applying it, and returns the API server's objection, if any. */
export function tryBinding(site: Site, name: string): Promise<string> {
  return site.client
    .post(`${PODS}/${name}/binding?dryRun=All`, { metadata: { name }, target: { name: "none" } })
    .then(
      () => "",
      (error) => error.message,
    );
}
