import { Command, Option } from "commander";
import type { Address } from "../../config/address.ts";
import { STRATEGIES, type StrategyName } from "../../core/queue/strategy.ts";
import { tuneCompiler } from "../../service/compiler.ts";
import { historyLogger } from "../../service/history-log.ts";
import type { Service, ServiceOptions } from "../../service/service.ts";
import { stopSignal } from "../../service/stop-signal.ts";
import type { Target } from "../../store/database/open.ts";
import { LOCAL_SERVER } from "../input/client-options.ts";
import { listenOption } from "../input/listen-option.ts";
import { listensAt, vouchFor } from "../input/own-listeners.ts";
import { advertiseOption, replicaTlsIn } from "../input/replica-options.ts";
import { type TlsOptions, warnIfInTheClear, withTlsOptions } from "../input/tls-options.ts";

interface ServeOptions extends TlsOptions {
  readonly kubeconfig?: string;
  readonly config?: string;
  readonly listen: Address;
  readonly advertise?: string;
  readonly auth: "kubernetes" | "none";
  readonly dataDir: string;
  readonly databaseUrl?: string;
  readonly strategy?: StrategyName;
  readonly shadow?: boolean;
}

export function serveCommand(): Command {
  const command = new Command("serve")
    .description("run the scheduler")
    .option(
      "--kubeconfig <file>",
      "the cluster to work in (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)",
    )
    .option("--config <file>", "Berth's config, in YAML. It is read again when it changes")
    .addOption(listenOption("the API's address", "127.0.0.1:8080"))
    .addOption(advertiseOption())
    .addOption(
      new Option("--auth <mode>", "how the API checks its callers. Only a loopback address may have none")
        .choices(["kubernetes", "none"])
        .default("kubernetes"),
    )
    .addOption(new Option("--data-dir <dir>", "the embedded database's folder").default("berth-data"))
    .addOption(
      new Option(
        "--database-url <url>",
        "the URL of a Postgres server, to use in place of the embedded database",
      ).env("BERTH_DATABASE_URL"),
    )
    .addOption(
      new Option("--strategy <name>", "use this in place of the config's value").choices(
        Object.keys(STRATEGIES),
      ),
    )
    .option(
      "--shadow",
      "only plan and explain, for default-scheduler's batch pods too, and change nothing in the cluster",
    )
    .hook("preAction", checkDatabaseFlags)
    .action(serve);
  return withTlsOptions(command);
}

/** A shadow ignores the URL, which it may have from a real Berth's settings, and still needs a folder. */
function checkDatabaseFlags(command: Command): void {
  const { databaseUrl, shadow } = command.opts<ServeOptions>();
  if (!shadow && databaseUrl !== undefined && command.getOptionValueSource("dataDir") !== "default")
    throw new Error("--data-dir cannot be used with --database-url or BERTH_DATABASE_URL");
}

async function serve({
  kubeconfig,
  listen,
  advertise,
  auth,
  dataDir,
  databaseUrl,
  shadow,
  ...options
}: ServeOptions): Promise<void> {
  let reload: (() => Promise<void>) | undefined;
  const signal = stopSignal(() => void reload?.());
  const tls = replicaTlsIn(advertise, options);
  const [{ pino }, { canBeReread, rereading }, { shadowConfig, shadowDatabase }] = await Promise.all([
    import("pino"),
    import("../../config/rereading.ts"),
    import("../../service/shadow.ts"),
  ]);
  tuneCompiler();
  const followed = await canBeReread(options.config);
  const reread = rereading(options.config);
  const load = async () => {
    const file = await reread();
    const config = { ...file, strategy: options.strategy ?? file.strategy };
    return shadow ? shadowConfig(config) : config;
  };
  const given = databaseUrl === undefined ? { dataDir } : { databaseUrl };
  const target = shadow ? shadowDatabase(dataDir) : given;
  const log = pino().child({ shadow });
  if (shadow) log.info(target, "a shadow changes nothing, and uses no database but its own embedded one");
  warnIfInTheClear(listen, tls, log);
  const terms = { config: await load(), kubeconfig, listen, advertise, tls, auth, shadow, log };
  const { addresses, scheduler, config, stopped } = await startBesideDatabase(terms, target, signal);
  if (listensAt(LOCAL_SERVER, addresses)) void vouchFor(LOCAL_SERVER, signal, log);
  if (followed) {
    reload = () => config.reload(load);
    void config.follow(load, signal);
  }
  scheduler.subscribe(historyLogger(log));
  await stopped;
}

/** The embedded database takes as long to start as the service's code does to load, so the two go side by side. */
async function startBesideDatabase(
  options: Omit<ServiceOptions, "database">,
  target: Target,
  signal: AbortSignal,
): Promise<Service> {
  const database =
    "dataDir" in target
      ? await (await import("../../store/database/embedded.ts")).beginToOpen(target.dataDir, options.log)
      : target;
  try {
    const { startService } = await import("../../service/service.ts");
    return await startService({ ...options, database }, signal);
  } catch (error) {
    if ("opening" in database) await database.opening.then(({ pool }) => pool.end()).catch(() => {});
    throw error;
  }
}
