import { Command } from "commander";
import type { Orders } from "../../kube/certificates/issuer.ts";
import { stopSignal } from "../../service/stop-signal.ts";

/** Only the chart runs it, and so its orders are no part of the manual. */
export function issuerCommand(): Command {
  return new Command("issuer")
    .description("make and renew the certificates of the chart's pods")
    .argument("<orders>", "the objects to fill in, in JSON", (text): Orders => JSON.parse(text))
    .action(async (orders: Orders) => {
      const signal = stopSignal();
      const [{ pino }, { keepIssuing }, { KubeClient }, { loadConnection }] = await Promise.all([
        import("pino"),
        import("../../kube/certificates/issuer.ts"),
        import("../../kube/client/client.ts"),
        import("../../kube/client/kubeconfig.ts"),
      ]);
      const client = new KubeClient(await loadConnection(undefined));
      await keepIssuing(client, orders, pino(), signal).finally(() => client.close());
    });
}
