import { Command, Option } from "commander";
import type { Address } from "../../config/address.ts";
import { stopSignal } from "../../service/stop-signal.ts";
import { systemClock } from "../../service/system-clock.ts";
import { durationOption, HUB_ADDRESS, LOCAL_HUB } from "../input/hub-options.ts";
import { type SelectionOptions, selectionFrom, withSelectionOptions } from "../input/hub-selection.ts";
import { listenOption } from "../input/listen-option.ts";
import { listensAt, vouchFor } from "../input/own-listeners.ts";
import { advertiseOption, replicaTlsIn } from "../input/replica-options.ts";
import { type TlsOptions, warnIfInTheClear, withTlsOptions } from "../input/tls-options.ts";

const SHORT_SECRET = 16;

interface Options extends SelectionOptions, TlsOptions {
  readonly listen: Address;
  readonly advertise?: string;
  readonly dataDir: string;
  readonly databaseUrl?: string;
  readonly acceptWithin: number;
  readonly quietAfter: number;
  readonly moveAfter: number;
  readonly keepFinished: number;
}

export function hubCommand(): Command {
  const command = new Command("hub")
    .description("send each job to the best of several clusters; the admin secret is $BERTH_HUB_SECRET")
    .addOption(listenOption("the API's address", HUB_ADDRESS))
    .addOption(advertiseOption())
    .addOption(new Option("--data-dir <dir>", "the embedded database's folder").default("berth-hub-data"))
    .addOption(
      new Option(
        "--database-url <url>",
        "the URL of a Postgres server, to use in place of the embedded database",
      )
        .env("BERTH_DATABASE_URL")
        .conflicts("dataDir"),
    )
    .addOption(
      durationOption("--accept-within", "a job that is not accepted in this time goes elsewhere", "1m"),
    )
    .addOption(durationOption("--quiet-after", "a cluster whose state is older is passed over", "2m"))
    .addOption(
      durationOption("--move-after", "a job that has waited this long in a cluster may be moved", "10m"),
    )
    .addOption(durationOption("--keep-finished", "how long ended jobs and their keys are kept", "7d"));
  return withTlsOptions(withSelectionOptions(command)).action(runHub);
}

async function runHub({ listen, advertise, dataDir, databaseUrl, ...options }: Options): Promise<void> {
  const adminSecret = process.env.BERTH_HUB_SECRET?.trim() ?? "";
  if (!/^[!-~]+$/.test(adminSecret)) {
    throw new Error(
      'set BERTH_HUB_SECRET to the admin secret, in ASCII without spaces, for example to "$(openssl rand -hex 32)"',
    );
  }
  const signal = stopSignal();
  const [{ pino }, { startHub }, { DEFAULT_SELECTION }, { readGang }] = await Promise.all([
    import("pino"),
    import("../../hub/service.ts"),
    import("../../hub/selection/rules.ts"),
    import("../../hub/api/read-gang.ts"),
  ]);
  const selection = (await selectionFrom(options)) ?? DEFAULT_SELECTION;
  const log = pino();
  if (adminSecret.length < SHORT_SECRET) log.warn("BERTH_HUB_SECRET is short enough to be guessed");
  const tls = replicaTlsIn(advertise, options);
  warnIfInTheClear(listen, tls, log);
  const { addresses, stopped } = await startHub(
    {
      settings: {
        selection,
        acceptWithinMs: options.acceptWithin,
        quietAfterMs: options.quietAfter,
        moveAfterMs: options.moveAfter,
      },
      keepFinishedMs: options.keepFinished,
      database: databaseUrl === undefined ? { dataDir } : { databaseUrl },
      clock: systemClock,
      adminSecret,
      listen,
      advertise,
      tls,
      readGang,
      log,
    },
    signal,
  );
  if (listensAt(LOCAL_HUB, addresses)) void vouchFor(LOCAL_HUB, signal, log);
  await stopped;
}
