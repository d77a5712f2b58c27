import { Command, InvalidArgumentError, Option } from "commander";
import { STRATEGIES, type StrategyName } from "../core/strategy.ts";
import { type Address, parseAddress } from "./address.ts";
import { stopSignal } from "./stop-signal.ts";

interface ServeOptions {
  readonly kubeconfig?: string;
  readonly config?: string;
  readonly listen: Address;
  readonly auth: "kubernetes" | "none";
  readonly dataDir: string;
  readonly databaseUrl?: string;
  readonly strategy?: StrategyName;
}

export function serveCommand(): Command {
  return new Command("serve")
    .description("run the scheduler")
    .option("--kubeconfig <file>", "default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
    .option("--config <file>", "settings, in YAML")
    .addOption(
      new Option("--listen <host:port>", "the API's address")
        .argParser(addressArgument)
        .default(parseAddress("127.0.0.1:8080"), "127.0.0.1:8080"),
    )
    .addOption(
      new Option("--auth <mode>", "how the API checks callers; none is for loopback only")
        .choices(["kubernetes", "none"])
        .default("kubernetes"),
    )
    .addOption(new Option("--data-dir <dir>", "the embedded database's folder").default("berth-data"))
    .addOption(
      new Option("--database-url <url>", "a Postgres server").env("BERTH_DATABASE_URL").conflicts("dataDir"),
    )
    .addOption(new Option("--strategy <name>", "overrides the config").choices(Object.keys(STRATEGIES)))
    .action(serve);
}

async function serve({
  kubeconfig,
  listen,
  auth,
  dataDir,
  databaseUrl,
  ...options
}: ServeOptions): Promise<void> {
  const signal = stopSignal();
  const [{ pino }, { loadConfig }, { startService }] = await Promise.all([
    import("pino"),
    import("./config.ts"),
    import("./service.ts"),
  ]);
  const file = await loadConfig(options.config);
  const config = { ...file, strategy: options.strategy ?? file.strategy };
  const database = databaseUrl === undefined ? { dataDir } : { databaseUrl };
  const log = pino();
  const { scheduler, stopped } = await startService(
    { config, kubeconfig, listen, auth, database, log },
    signal,
  );
  scheduler.subscribe(({ groups, history }) => {
    const names = new Map(groups.map(({ id, namespace, name }) => [id, `${namespace}/${name}`]));
    for (const { groupId, event, message } of history)
      log.info({ group: names.get(groupId), event }, message);
  });
  await stopped;
}

function addressArgument(text: string): Address {
  const address = parseAddress(text);
  if (!address) throw new InvalidArgumentError("Write it as HOST:PORT.");
  return address;
}
